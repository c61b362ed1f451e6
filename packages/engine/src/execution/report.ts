// The events that tell of a run's end.
import type { RunEvent, RunInfo } from '@kubestep/workflow';
import type { Result } from '../ledger/outline.ts';
import { isoTime } from '../schedule/questions.ts';
import type { RunState } from '../schedule/state.ts';
import { briefResult, resultOf } from '../schedule/summary.ts';
import type { HistoryEntry } from '../storage/history.ts';
import { now, type Session } from './session.ts';

export const runFinished = (run: RunState, result: Result): RunEvent => ({
  type: 'run-finished',
  time: now(),
  result: resultOf(run, result),
});

export const infoOfEntry = ({ id, file, startedAt }: HistoryEntry, name: string, namespace: string): RunInfo => ({
  ...{ id, name, namespace, file },
  startedAt: isoTime(startedAt),
});

/** Reports a run of which only the result is kept. */
export function recall({ emit, records }: Pick<Session, 'emit' | 'records'>, name: string, entry: HistoryEntry): void {
  const run = infoOfEntry(entry, name, records.store.namespace);
  emit({ type: 'run-started', time: now(), run, mode: 'ended', steps: [] });
  if (entry.result) emit({ type: 'run-finished', time: now(), result: briefResult(run, entry.result) });
}
