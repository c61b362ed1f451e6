// A `once` record outlives its run. It is a function of that run's state, so it can be written again after a crash.
import { canonicalJson } from '../canonical-json.ts';
import type { Json, Outputs } from '../json.ts';
import { isHalfUndone } from '../state/outcome.ts';
import type { Instance, RunState, StepState, TaskRef } from '../state/state.ts';
import { instanceAt, stepAt } from '../state/tasks.ts';
import type { Journal } from './journal.ts';
import type { Records, Stored } from './records.ts';
import type { RecordName } from './store.ts';

export interface OnceId {
  workflow: string;
  step: string;
  key: string;
  /** Undefined for a plain step, and for the record that sums up a `forEach` step. */
  item?: Json | undefined;
}

export type OnceStatus = 'running' | 'succeeded' | 'failed' | 'undone' | 'lost';

export interface OnceRecord extends OnceId {
  status: OnceStatus;
  run: string;
  runUid: string;
  outputs?: Outputs | undefined;
  /** It sums up the items of a `forEach` step for `kubestep status`, and decides nothing. */
  summary?: true | undefined;
}

export function onceName({ workflow, step, key, item }: OnceId): RecordName {
  return { kind: 'once', group: workflow, key: canonicalJson(item === undefined ? [step, key] : [step, key, item]) };
}

export function onceIdOf(state: RunState, ref: TaskRef, key: string): OnceId {
  return { workflow: state.name, step: stepAt(state, ref).outline.id, key, item: instanceAt(state, ref).item };
}

/** What an item typed on a command line can mean: that text, or the JSON value that it spells. */
export function itemReadings(item: string | undefined): (Json | undefined)[] {
  try {
    return item === undefined ? [undefined] : [item, JSON.parse(item)];
  } catch {
    return [item];
  }
}

export async function findOnce(
  records: Records,
  id: OnceId,
  item: string | undefined,
): Promise<Stored<OnceRecord> | undefined> {
  for (const reading of itemReadings(item)) {
    const stored = await records.read<OnceRecord>(onceName({ ...id, item: reading }));
    if (stored) return stored;
  }
  return undefined;
}

/** Whether the record leaves the work for another run to do. */
export const isOpenToAll = (record: OnceRecord | undefined): boolean =>
  record === undefined || record.status === 'failed' || record.status === 'undone' || record.summary === true;

function statusOf(instance: Instance): OnceStatus {
  const { do: task, undo } = instance;
  if (undo.status === 'succeeded') return 'undone';
  if (isHalfUndone(instance) || task.status === 'lost') return 'lost';
  if (undo.status === 'running' || undo.status === 'retrying') return 'running';
  if (task.status === 'succeeded' || task.status === 'skipped' || 'completed' in task) return 'succeeded';
  return task.status === 'running' || task.status === 'retrying' ? 'running' : 'failed';
}

/** Brings the record up to date with the run. Gives the record of another run, if that stands in the way. */
export async function syncOnce(records: Records, journal: Journal, ref: TaskRef): Promise<OnceRecord | undefined> {
  const key = instanceAt(journal.state, ref).once;
  if (key === undefined) return undefined;
  const id = onceIdOf(journal.state, ref, key);
  let rival: OnceRecord | undefined;
  await records.update<OnceRecord>(onceName(id), async (stored) => {
    const { state } = journal;
    rival = stored?.runUid === state.uid || isOpenToAll(stored) ? undefined : stored;
    if (rival) return undefined;
    await journal.flush();
    await journal.confirm();
    const instance = instanceAt(state, ref);
    const outputs = 'outputs' in instance.do ? instance.do.outputs : undefined;
    return { ...id, status: statusOf(instance), run: state.id, runUid: state.uid, outputs };
  });
  return rival;
}

/** Writes the record that sums up a `forEach` step whose items share one key. */
export async function syncOnceSummary(records: Records, journal: Journal, step: StepState): Promise<void> {
  const keys = new Set(step.instances.flatMap(({ once }) => (once === undefined ? [] : [once])));
  const [key] = keys;
  if (!step.outline.forEach || key === undefined || keys.size > 1) return;
  const statuses = new Set(step.instances.map(statusOf));
  const status = (['lost', 'running', 'failed', 'undone'] as const).find((worst) => statuses.has(worst)) ?? 'succeeded';
  const { name: workflow, id: run, uid: runUid } = journal.state;
  const id = { workflow, step: step.outline.id, key };
  await records.update<OnceRecord>(onceName(id), async (stored) => {
    await journal.flush();
    await journal.confirm();
    return stored && !stored.summary ? undefined : { ...id, status, run, runUid, summary: true };
  });
}
