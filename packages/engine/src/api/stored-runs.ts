// Stored runs as they are now, for `status`, `history` and `list`.
import { type Json, KubestepError } from '@kubestep/base';
import type { Advice, RunInfo, RunResult, StepSummary, Waiting } from '@kubestep/workflow';
import { infoOfEntry } from '../execution/report.ts';
import { loadFailureLines } from '../execution/stored-logs.ts';
import type { Origin } from '../ledger/outline.ts';
import { pathOf } from '../ledger/paths.ts';
import { laterSuccess } from '../plan/choice.ts';
import { adviceFor, storedRunCommand, waitingAdvice } from '../schedule/advice.ts';
import { waitingOf } from '../schedule/questions.ts';
import type { RunState } from '../schedule/state.ts';
import { briefResult, infoOf, resultOf, summarize } from '../schedule/summary.ts';
import { questionAt } from '../schedule/tree.ts';
import { type History, type HistoryEntry, readHistory } from '../storage/history.ts';
import { isKnownDead } from '../storage/holder.ts';
import { type LockRecord, lockName } from '../storage/lock.ts';
import { inParallel, type Records } from '../storage/records.ts';
import { readRequests } from '../storage/requests.ts';
import { readRunState } from '../storage/run-reader.ts';
import { recordsOf, type Target } from './target.ts';

/** A holder renews its lock every few seconds. This leaves room for an outage. */
const silentRunnerMs = 120_000;

export interface StoredRun {
  run: RunInfo;
  /** The label of its Jobs. Undefined for a run that was not read whole. */
  uid?: string | undefined;
  steps: StepSummary[];
  result: RunResult | undefined;
  params: Record<string, Json>;
  secretParams: string[];
  origin: Origin | undefined;
  /** For a run under way: who last held its lock for it. Undefined if that runner has left. */
  runner?: Runner | undefined;
  waiting?: Waiting | undefined;
  advice: Advice[];
  warning?: string | undefined;
  /** Why its failures lack their last lines. */
  logsProblem?: string | undefined;
}

export interface Runner {
  who: string;
  lastSeen: string;
}

/** The named run, or the last. */
export async function readRun(target: Target, runId: string | undefined): Promise<StoredRun | undefined> {
  const records = recordsOf(target);
  const runs = await readHistory(records, target.name);
  const entry = runId === undefined ? runs.at(-1) : runs.find(({ id }) => id === runId);
  return (
    entry && { ...(await readWhole(records, target.name, entry, runs, true)), warning: laterSuccess(runs, entry.id) }
  );
}

/** The params of each try of a run, oldest first. */
export async function readParams(target: Target, runId: string): Promise<Record<string, Json>[]> {
  return (await readRunState(recordsOf(target), target.name, runId))?.ledger.tries.map(({ params }) => params) ?? [];
}

/** Newest first, without the steps. */
export async function listRuns(target: Target): Promise<StoredRun[]> {
  const records = recordsOf(target);
  const runs = await readHistory(records, target.name);
  return inParallel(runs.toReversed(), (entry) => readBriefly(records, target.name, entry, runs));
}

export interface ListedWorkflow {
  name: string;
  namespace: string;
  last: StoredRun | undefined;
  /** Later runs are refused until a step is resolved or a cleanup is done. */
  blocked: boolean;
  /** Why its records cannot be read. */
  problem?: string | undefined;
}

export async function listWorkflows(place: Omit<Target, 'name'>, allNamespaces: boolean): Promise<ListedWorkflow[]> {
  const home = recordsOf(place);
  const listed = await inParallel(
    await home.list({ kind: 'history', allNamespaces }),
    async (stored): Promise<ListedWorkflow> => {
      const { namespace, group: name } = stored;
      const records = recordsOf({ ...place, namespace });
      try {
        const { runs } = records.parse<History>({ kind: 'history', group: name }, stored.text).data;
        const entry = runs.findLast(({ result }) => !result) ?? runs.at(-1);
        return {
          name,
          namespace,
          last: entry && (await readBriefly(records, name, entry, runs)),
          blocked: runs.some(({ blocked }) => blocked),
        };
      } catch (error) {
        if (!(error instanceof KubestepError) || error.code !== 'invalid') throw error;
        return { name, namespace, last: undefined, blocked: false, problem: error.message };
      }
    },
  );
  return listed.sort((a, b) => a.namespace.localeCompare(b.namespace) || a.name.localeCompare(b.name));
}

/** A run cannot be retried once a later one has started a step. What blocks others can still be resolved. */
export function storedAdvice(run: RunState, history: readonly HistoryEntry[]): Advice[] {
  const isOvertaken = history.slice(history.findIndex(({ id }) => id === run.id) + 1).some(({ idle }) => !idle);
  const advice = adviceFor(run, storedRunCommand(run));
  return run.try.result && isOvertaken ? [] : advice;
}

/** Someone who may read runs need not be allowed to read locks. Null then. */
export async function runnerOf(records: Records, run: RunState): Promise<Runner | undefined | null> {
  const lock = await records.read<LockRecord>(lockName(run.try.lock)).catch(() => null);
  if (lock === null) return null;
  const { holder, renewedAt = '' } = lock?.data ?? {};
  const isGone = !holder || isKnownDead(holder) || records.now() - Date.parse(renewedAt) > silentRunnerMs;
  return !isGone && holder.run === run.id && holder.workflow === run.name
    ? { who: holder.who, lastSeen: renewedAt }
    : undefined;
}

async function readBriefly(
  records: Records,
  workflow: string,
  entry: HistoryEntry,
  history: readonly HistoryEntry[],
): Promise<StoredRun> {
  // An entry may have given up its params, to save room.
  if (entry.result && (entry.params || entry.pruned)) return fromEntry(records, workflow, entry);
  const whole = await readWhole(records, workflow, entry, history);
  return { ...whole, steps: [], result: whole.result && { ...whole.result, steps: [] } };
}

async function readWhole(
  records: Records,
  workflow: string,
  entry: HistoryEntry,
  history: readonly HistoryEntry[],
  withLines = false,
): Promise<StoredRun> {
  const state = await readRunState(records, workflow, entry.id);
  if (!state) return fromEntry(records, workflow, entry);
  const { uid } = state;
  const { params, secretParams, origin, result: ended } = state.try;
  const logsProblem = withLines ? await loadFailureLines(records, state) : undefined;
  const facts = { run: infoOf(state), uid, params, secretParams, origin, logsProblem };
  if (ended) {
    const result = resultOf(state, ended, storedAdvice(state, history));
    return { ...facts, result, steps: result.steps, advice: result.advice ?? [] };
  }
  const [runner, { answers = {}, pausedBy }] = await Promise.all([
    runnerOf(records, state),
    readRequests(records, state),
  ]);
  // With no runner, an answer or the end of a pause is stored but not yet in the journal.
  const answered = new Set(
    [...state.tally.askers]
      .filter((asker) => answers[questionAt(asker)?.id ?? ''])
      .map(({ account }) => pathOf(account)),
  );
  const questions = (waitingOf(state)?.questions ?? []).filter(({ path }) => !answered.has(path));
  const waits = questions.length > 0 || pausedBy !== undefined;
  const advice: Advice[] = [
    ...waitingAdvice(workflow, { questions, ...(pausedBy !== undefined && { pausedBy }) }),
    ...(runner ? [] : [{ text: waits ? 'Then carry on' : 'Carry on', command: storedRunCommand(state) }]),
  ];
  const waiting = waits
    ? { questions, ...(pausedBy !== undefined && { pausedBy }), ...(runner === undefined && { parked: true as const }) }
    : undefined;
  const steps = summarize(state).map(({ question, ...row }) =>
    question && !answered.has(question.path) ? { ...row, question } : row,
  );
  return { ...facts, steps, result: undefined, runner: runner ?? undefined, waiting, advice };
}

function fromEntry(records: Records, name: string, entry: HistoryEntry): StoredRun {
  const run = infoOfEntry(entry, name, records.store.namespace);
  const { params = {}, origin, result } = entry;
  return { run, steps: [], result: result && briefResult(run, result), params, secretParams: [], origin, advice: [] };
}
