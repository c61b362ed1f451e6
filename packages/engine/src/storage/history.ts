// The list of a workflow's runs. A run's own record is the truth, and its entry here a summary of it.
import { canonicalJson, fingerprint, type Json, KubestepError } from '@kubestep/base';
import type { RecordName } from '@kubestep/workflow';
import { hasActed, isUndone, worksIn } from '../ledger/ledger.ts';
import { type Definition, type OnceStep, type Origin, onceStepsIn, type Result, type Try } from '../ledger/outline.ts';
import { outlinePathOf } from '../ledger/paths.ts';
import type { RunState } from '../schedule/state.ts';
import { holdsBackLaterRuns } from '../schedule/wrap-up.ts';
import { inParallel, type Records } from './records.ts';
import { type Head, headName, partsOf, snapshotPartName } from './run-record.ts';

export const keptWhole = 20;
const keptResults = 1000;

const paramsBytes = 200;
const recordBytes = 950_000;

export interface HistoryEntry {
  id: string;
  file: string;
  /** Covers the file and the params. */
  input: string;
  lock: string;
  startedAt: number;
  result?: Result | undefined;
  /** Later runs wait for `resolve`, or for a cleanup that it owes. */
  blocked?: true | undefined;
  /** It ended before any step had started. */
  idle?: true | undefined;
  /** Long values are cut short. */
  params?: Record<string, Json> | undefined;
  origin?: Origin | undefined;
  /** By step: the `once` key that it has run for, if no later run has run that step for another. */
  onceKeys?: Record<string, string> | undefined;
  /** The `once` records that it used have not been looked over for the archive. */
  unarchived?: true | undefined;
  /** Only this entry is left of it. */
  pruned?: true | undefined;
}

export interface History {
  /** Oldest first. */
  runs: HistoryEntry[];
  /** By path: each `once` step that a run has had. Undefined until a runner has first listed them. */
  onceSteps?: Record<string, OnceStep> | undefined;
  /** The paths of the steps that have named something as `live`, in any run. */
  liveSteps?: string[] | undefined;
}

export const historyName = (workflow: string): RecordName => ({ kind: 'history', group: workflow });

export function inputOf({ digest, params }: Pick<Definition, 'digest' | 'params'>): string {
  return fingerprint(canonicalJson([digest, params]));
}

export async function readWholeHistory(records: Records, workflow: string, signal?: AbortSignal): Promise<History> {
  return (await records.read<History>(historyName(workflow), signal))?.data ?? { runs: [], onceSteps: {} };
}

export const readHistory = async (records: Records, workflow: string, signal?: AbortSignal): Promise<HistoryEntry[]> =>
  (await readWholeHistory(records, workflow, signal)).runs;

/** Rewrites it. `confirm` runs between the read and the write, and fails for a runner that was replaced. */
export function editHistory(
  records: Records,
  workflow: string,
  confirm: () => Promise<void>,
  edit: (history: History) => Promise<History> | History,
): Promise<void> {
  return records.update<History>(historyName(workflow), async (history) => {
    await confirm();
    return edit(history ?? { runs: [], onceSteps: {} });
  });
}

export function withLiveSteps(known: readonly string[], { ledger }: RunState): string[] {
  const live = [...ledger.works.values()].filter(({ effect }) => effect?.live !== undefined);
  return [...new Set([...known, ...live.map(({ account }) => outlinePathOf(account.step))])];
}

/** A step that has been forgotten stays, at the cost of one read when a step like it has no record. */
export const withOnceSteps = (
  known: Record<string, OnceStep>,
  { try: { steps } }: RunState,
): Record<string, OnceStep> => ({
  ...known,
  ...Object.fromEntries(onceStepsIn(steps)),
});

/** The list with this run's entry brought up to date. A run that is under way becomes the last. */
export function withRun(runs: readonly HistoryEntry[], state: RunState): HistoryEntry[] {
  const entry = entryOf(state);
  const position = runs.findIndex(({ id }) => id === state.id);
  const all =
    position >= 0 && state.try.result
      ? runs.with(position, entry)
      : [...runs.filter(({ id }) => id !== state.id), entry];
  const seen = new Set<string>();
  let bytes = 0;
  const trim = ({ onceKeys = {}, ...run }: HistoryEntry): HistoryEntry => {
    const latest = Object.entries(onceKeys).filter(([step]) => !seen.has(step) && seen.add(step));
    const whole = { ...run, onceKeys: latest.length > 0 ? Object.fromEntries(latest) : undefined };
    bytes += Buffer.byteLength(JSON.stringify(whole));
    // The oldest entries give up their details first, so that the list always fits one record.
    return bytes < recordBytes / 4 ? whole : { ...run, params: undefined, origin: undefined };
  };
  return all.toReversed().map(trim).reverse();
}

function entryOf(state: RunState): HistoryEntry {
  const { id, ledger } = state;
  const { lock, result, origin, file, number } = state.try;
  const { startedAt } = ledger.tries[0] as Try;
  const error = result?.error && {
    code: result.error.code,
    step: result.error.step,
    message: brief(result.error.message, 300),
  };
  const works = result ? worksIn(ledger) : [];
  const keys = works
    .filter((work) => work.once && work.end?.status === 'succeeded' && !isUndone(work))
    .map(({ account, once = '' }) => [outlinePathOf(account.step), briefKey(once)]);
  const params = Object.entries(state.try.params)
    .slice(0, 20)
    .map(([name, value]) => {
      const text = typeof value === 'string' ? value : JSON.stringify(value);
      return [name, text.length > paramsBytes ? brief(text, paramsBytes) : value];
    });
  return {
    ...{ id, file: brief(file, 100), input: inputOf(state.try), lock, startedAt, origin },
    result: result && { ...result, error },
    blocked: holdsBackLaterRuns(state) || undefined,
    idle: (result && number === 1 && !works.some(hasActed)) || undefined,
    unarchived: works.some(({ once }) => once !== undefined) || undefined,
    params: Object.fromEntries(params),
    onceKeys: Object.fromEntries([...new Map(keys as [string, string][])].slice(0, 50)),
  };
}

export const briefKey = (key: string): string => brief(key, 150);

/** Cut by bytes of JSON, so that a thousand entries fit one record. */
function brief(text: string, bytes: number): string {
  let kept = text.slice(0, bytes);
  while (Buffer.byteLength(JSON.stringify(kept)) > bytes) kept = kept.slice(0, -10);
  return kept === text ? text : `${kept}…`;
}

/** Removes the records of old runs. One that is under way, or that blocks later ones, stays whatever its age. */
export async function prune(
  records: Records,
  workflow: string,
  runs: readonly HistoryEntry[],
): Promise<HistoryEntry[]> {
  const kept: HistoryEntry[] = [];
  for (const [position, entry] of runs.entries()) {
    const age = runs.length - position;
    if (age <= keptWhole || !entry.result || entry.blocked) {
      kept.push(entry);
      continue;
    }
    if (!entry.pruned) await removeRun(records, workflow, entry.id);
    if (age <= keptResults) kept.push({ ...entry, lock: '', pruned: true });
  }
  return kept;
}

async function removeRun(records: Records, workflow: string, id: string): Promise<void> {
  const head = await records.read<Head>(headName(workflow, id)).catch((error: unknown) => {
    // A damaged or newer record is left untouched, and is no reason to fail today's run.
    if (error instanceof KubestepError && error.code === 'invalid') return undefined;
    throw error;
  });
  if (!head) return;
  await records.remove(headName(workflow, id), head.version);
  await inParallel(partsOf(workflow, head.data), (name) => records.remove(name));
  // A runner may have died between writing a snapshot and saying so.
  for (let number = 0; ; number++) {
    const name = snapshotPartName(workflow, head.data.uid, (head.data.snapshot?.generation ?? 0) + 1, number);
    if (!(await records.call((signal) => records.store.read(name, signal)))) break;
    await records.remove(name);
  }
}
