// The ledger orders facts by number, and an old run kept a number for only some of them.
import { instancesIn, rootOf, taskOf } from './tree.ts';
import type { OldRun } from './types.ts';

/** Between two old numbers there is room for all facts that had none, and before each of those for its groups. */
const [stride, gap] = [2 ** 26, 32];

export class Timeline {
  readonly run: OldRun;
  /** By try: the last old number that is known to be of it. */
  readonly #lastOf: number[] = [];
  #spare = 0;

  constructor(run: OldRun) {
    this.run = run;
    for (const { instance } of instancesIn(rootOf(run))) {
      const { kept, resolved, status, seq } = taskOf(instance);
      const own = kept && !resolved && status === 'succeeded' ? seq : instance.effect;
      if (instance.ranIn) this.#lastOf[instance.ranIn.try] = Math.max(this.#lastOf[instance.ranIn.try] ?? 0, own ?? 0);
    }
  }

  /** With `seq` 0, it is the start of the try. */
  at(number: number, seq = 0): number {
    return ((number - 1) * (this.run.seq + 1) + seq) * stride;
  }

  /** For an old number of that try or of an earlier one. */
  upTo(number: number, seq: number): number {
    const first = this.#lastOf.findIndex((last) => seq <= last);
    return this.at(first < 0 ? number : Math.min(first, number), seq);
  }

  /** A number that no other fact has, just after `at`. It follows all that the try did unless `seq` is given. */
  next(number: number, seq = this.run.seq): number {
    this.#spare += gap;
    return this.at(number, seq) + this.#spare;
  }
}
