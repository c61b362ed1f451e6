// CEL runs on the only thread, where no timeout or signal can reach it. So its work is counted, in units of about one
// operator. A count, unlike a clock, gives the same verdict on every machine.

/** What one evaluation may cost: a second or two. */
export const fullBudget = 20_000_000;

export class OverBudget extends Error {
  constructor(units: number) {
    super(`it takes more than its budget of ${units.toLocaleString('en-US')} operations`);
  }
}

interface Meter {
  units: number;
  left: number;
  error?: OverBudget;
  remembered?: Map<string, unknown>;
}

let meter: Meter | undefined;

/** Throws OverBudget if the work spends more than this. Inside another budget, that one counts. */
export function withBudget<T>(units: number, work: () => T): T {
  if (meter) return work();
  const own: Meter = { units, left: units };
  meter = own;
  try {
    const result = work();
    // `||` and `exists` get past an error in one operand.
    spend(0);
    return result;
  } catch (error) {
    throw own.error ?? error;
  } finally {
    meter = undefined;
  }
}

export function spend(units: number): void {
  if (!meter) return;
  meter.left -= units;
  if (meter.left >= 0) return;
  meter.error ??= new OverBudget(meter.units);
  throw meter.error;
}

/** Does costly work once in an evaluation. Nothing is kept for the next, whose cost must not depend on this one. */
export function remember<T>(key: string, work: () => T): T {
  if (!meter) return work();
  meter.remembered ??= new Map();
  if (!meter.remembered.has(key)) meter.remembered.set(key, work());
  return meter.remembered.get(key) as T;
}
