// What the ledger means for the items of a step that begins: which are kept, and which take a place before a gate.
import { isInPlace, type StepAccount } from '../ledger/ledger.ts';
import { isApproved } from '../ledger/once.ts';
import { hasWaveGate } from '../ledger/outline.ts';
import type { Settled } from '../schedule/changes.ts';
import type { ItemPlan, StepPlan } from './step-plan.ts';
import { keptAsItIs } from './verdict.ts';

/** Whether it has work in place that the step's gates have not had a yes for. */
function awaitsYes(gated: StepAccount, { verdict, inner }: ItemPlan): boolean {
  if (inner) return inner.some(({ items }) => items.some((item) => awaitsYes(gated, item)));
  if (verdict.action !== 'keep' && verdict.action !== 'skip') return false;
  if (verdict.action === 'skip' && verdict.record.approved?.includes(gated.id)) return false;
  return !verdict.work || !isApproved(gated, verdict.work);
}

export function settledBy({ account, outline, items }: StepPlan): Settled {
  const indexesOf = (test: (item: ItemPlan) => unknown): number[] | undefined => {
    const indexes = items.flatMap((item, index) => (test(item) ? [index] : []));
    return indexes.length > 0 ? indexes : undefined;
  };
  const kept = indexesOf(({ verdict }) => keptAsItIs(verdict));
  if (!outline.forEach?.waves) return { kept };
  const idle = indexesOf(({ runs, verdict }) => !runs && !keptAsItIs(verdict));
  if (!hasWaveGate(outline)) return { kept, idle };
  const listed = new Set(items.map((item) => item.account));
  const absent = [...account.items.values()].flatMap((one) => (listed.has(one) ? [] : one.works.slice(-1)));
  const filled =
    items.filter((item) => !item.runs && awaitsYes(account, item)).length +
    absent.filter((work) => isInPlace(work) && !isApproved(account, work)).length;
  return { kept, idle, filled };
}
