// Notes in the ledger what a step that has ended gives to its readers.
import type { StepStatus } from '@kubestep/workflow';
import type { ResultEntry } from '../ledger/entries.ts';
import { resultAt, type StepAccount, type Work } from '../ledger/ledger.ts';
import type { Step } from './state.ts';
import { workOf } from './tree.ts';

/** The entry for these pieces of work: the account's last one if that says the same, so that a retry adds none. */
export function resultFrom(
  account: StepAccount,
  hasList: boolean,
  { status, works, seq }: { status: StepStatus; works: (Work | undefined)[]; seq: number },
): ResultEntry {
  const ids = works.map((work) => work?.id ?? null);
  const entry: ResultEntry = { type: 'result', seq, status, works: hasList ? ids : (ids[0] ?? null) };
  const last = resultAt(account);
  const isSame = last?.status === status && JSON.stringify(last.works) === JSON.stringify(entry.works);
  return isSame && works.every((work) => (work?.end?.seq ?? 0) <= last.seq) ? last : entry;
}

export function noteResult({ account, outline, state, items, block }: Step): void {
  if (state.status === 'pending' || state.status === 'running') return;
  const given = { status: state.status, works: items.map(workOf), seq: block.run.seq };
  const entry = resultFrom(account, outline.forEach !== undefined, given);
  if (entry !== resultAt(account)) account.entries.push(entry);
}
