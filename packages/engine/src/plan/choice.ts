// Which run a command means.
import { canonicalJson } from '@kubestep/base';
import { type PreparedWorkflow, readsOfSteps } from '@kubestep/workflow';
import { failedCleanups } from '../ledger/debts.ts';
import { hasActed, worksIn } from '../ledger/ledger.ts';
import { startsNoMoreSteps } from '../schedule/outcome.ts';
import type { RunState } from '../schedule/state.ts';
import { innerBlocks, runningTasks, stepsIn } from '../schedule/tree.ts';
import { type HistoryEntry, inputOf } from '../storage/history.ts';
import { changedEnv, describeOutdated, maySucceed, outdatedSteps } from './carry-on.ts';
import { paramHasChanged } from './changes-since.ts';
import type { PlanInput, Refusal } from './input.ts';

export type RunChoice =
  | { type: 'new'; because?: string }
  /** Only its entry in the history is left. */
  | { type: 'recall'; entry: HistoryEntry }
  | { type: 'report' | 'carry-on' | 'retry'; run: RunState }
  | { type: 'refuse'; refusal: Refusal };

type Clues = Pick<PlanInput, 'workflow' | 'request' | 'liveRuns'>;

function unfinishedRun(
  { workflow, request, liveRuns }: Clues,
  history: readonly HistoryEntry[],
): HistoryEntry | undefined {
  const input = inputOf(workflow);
  return request.abandon
    ? undefined
    : history.findLast((run) => !liveRuns?.has(run.id) && !run.result && run.input === input);
}

const retries = ({ request }: Clues): boolean => request.retryFailed === true && !request.newRun;

/** The id of the one stored run that the command could be about. */
export function candidateOf(clues: Clues, history: readonly HistoryEntry[]): string | undefined {
  const { request, liveRuns } = clues;
  const last = history.at(-1);
  return (
    request.runId ??
    unfinishedRun(clues, history)?.id ??
    (retries(clues) && last && !liveRuns?.has(last.id) ? last.id : undefined)
  );
}

/** The last run that did anything, if it had this file and these params and failed, and the command names no new run. */
export function repeatedBy({ workflow, request }: Clues, history: readonly HistoryEntry[]): string | undefined {
  const last = request.newRun || request.runId !== undefined ? undefined : history.findLast(({ idle }) => !idle);
  return last?.result &&
    (last.result.status !== 'succeeded' || last.result.resolved) &&
    last.input === inputOf(workflow)
    ? last.id
    : undefined;
}

export function chooseRun(input: PlanInput): RunChoice {
  const { workflow, request, stored, seqAtArrival } = input;
  const id = candidateOf(input, stored.history);
  if (id === undefined) return { type: 'new' };
  const isNamed = request.runId !== undefined;
  const entry = stored.history.find((run) => run.id === id);
  const run = stored.runs.get(id);
  const isSame = (run ? inputOf(run.try) : entry?.input) === inputOf(workflow);
  const later = entry?.result && laterRunThatStarted(input, entry);
  if (!run) {
    if (!isNamed || !entry?.result) return { type: 'new' };
    if (retries(input)) return tooOld(workflow, id, 'only its result is still stored');
    return isSame ? { type: 'recall', entry } : otherInput(workflow, id, ['another file or other params']);
  }

  const { result, rerun = [], number } = run.try;
  const outdated = isSame && maySucceed(run) ? outdatedSteps(run, workflow, request) : [];
  if (retries(input) && (seqAtArrival === undefined || seqAtArrival === run.seq)) {
    if (later && isNamed) return tooOld(workflow, id, `run ${later.id} has started steps since`);
    // A runner that died just after reopening it has started nothing, and has not listed it as open either.
    const wasBeingReopened =
      !result &&
      entry?.result !== undefined &&
      number > 1 &&
      run.root.steps.every(({ state }) => state.status === 'pending');
    // If it has succeeded only on a person's word, its `finally` has still to learn that.
    const isResolved = isSame && result?.resolved && !result.superseded;
    if (
      wasBeingReopened ||
      isResolved ||
      canReopen(run, isNamed) ||
      (outdated.length > 0 && !result && !hasBegunToWrapUp(run))
    ) {
      const changed = isInPlace(run) && changedInputs(run, workflow)[0];
      // No next release can start before this one's cleanup is done, whatever the environment is by now.
      if (!changed || (isNamed && isSame && failedCleanups(run.ledger).length > 0)) return { type: 'retry', run };
      const because = `run ${id} had got through its steps, and ${changed} has changed: this is the next release`;
      return isNamed ? refuse(workflow, `${because}, and cannot have the same run id`) : { type: 'new', because };
    }
  }
  if (isNamed && !isSame) return otherInput(workflow, id, differences(run, workflow));
  const otherEnv = outdated.filter(({ name }) => name !== undefined);
  if (isNamed && result && otherEnv.length > 0) return otherInput(workflow, id, describeOutdated(otherEnv));
  // A run that ended but is still listed as open never got to tell anyone its result.
  const isUntold = unfinishedRun(input, stored.history)?.id === id;
  if (!isNamed && (!isUntold || (result && outdated.length > 0))) return { type: 'new' };
  const isRerun = request.rerun?.length && canonicalJson(request.rerun) !== canonicalJson(rerun);
  if (!isRerun) return { type: result ? 'report' : 'carry-on', run };
  if (result)
    return refuse(
      workflow,
      `run ${id} has ended, so --rerun needs ${result.status === 'succeeded' ? '' : '--retry-failed or '}a new run`,
    );
  if (runningTasks(run).length === 0 && !run.root.halt && !hasBegunToWrapUp(run)) return { type: 'retry', run };
  const advice = [{ text: 'Carry it on first', command: { verb: 'run' as const, workflow: workflow.name } }];
  return {
    type: 'refuse',
    refusal: { code: 'invalid', message: `run ${id} is in the middle of a step, so --rerun cannot apply`, advice },
  };
}

function laterRunThatStarted({ stored }: PlanInput, entry: HistoryEntry): HistoryEntry | undefined {
  return stored.history.slice(stored.history.indexOf(entry) + 1).findLast(({ id, result, idle }) => {
    const run = result ? undefined : stored.runs.get(id);
    return run ? worksIn(run.ledger).some(hasActed) : !idle;
  });
}

/** A later run that succeeded, whose work a report of this one does not bring back. */
export function laterSuccess(history: readonly HistoryEntry[], id: string): string | undefined {
  const position = history.findIndex((run) => run.id === id);
  const later =
    position < 0 ? undefined : history.slice(position + 1).findLast(({ result }) => result?.status === 'succeeded');
  return later && `nothing ran now: run ${later.id} has succeeded since run ${id}, and its work is still in place`;
}

function hasBegunToWrapUp({ root }: RunState): boolean {
  const open = [
    root,
    ...stepsIn(root)
      .flatMap(innerBlocks)
      .filter(({ owner }) => owner?.task.status === 'open'),
  ];
  return open.some(
    ({ wrapUp, reversals, steps }) =>
      wrapUp &&
      (reversals.some(({ item, task }) => !item && task.status !== 'pending') ||
        steps.some(({ outline, items }) => outline.finally && items.some(({ task }) => task.status !== 'pending'))),
  );
}

/** It failed; or it is bound to, and has not begun to wrap up. */
function canReopen(run: RunState, isNamed: boolean): boolean {
  const { result } = run.try;
  if (result) return result.status !== 'succeeded' && (isNamed || !result.superseded);
  return startsNoMoreSteps(run.root) && !run.root.halt && runningTasks(run).length === 0 && !hasBegunToWrapUp(run);
}

/** All its main steps have got through, and none has run since. */
function isInPlace({ ledger }: RunState): boolean {
  const since = ledger.tries.findLast(({ succeededAt }) => succeededAt)?.succeededAt;
  return since !== undefined && [...ledger.steps.values()].every(({ ran }) => (ran?.seq ?? 0) < since);
}

/** A param that the run did not have is an edit of the file, and not another release. */
function changedInputs(run: RunState, workflow: PreparedWorkflow): string[] {
  const { params } = run.try;
  const reads = readsOfSteps(workflow.steps.filter((step) => !step.finally));
  const hasChanged = (name: string): boolean =>
    Object.hasOwn(params, name) && paramHasChanged(params, workflow.params, name);
  return [
    ...reads.flatMap((one) => one.params.filter(hasChanged)).map((name) => `param "${name}"`),
    ...changedEnv(run, workflow)
      .filter((name) => reads.some(({ env }) => env.includes(name)))
      .map((name) => `env.${name}`),
  ];
}

function refuse({ name }: PreparedWorkflow, message: string, details: string[] = []): RunChoice {
  const advice = [
    { text: 'Give a new --run-id, or none', command: { verb: 'run' as const, workflow: name, runId: null } },
  ];
  return { type: 'refuse', refusal: { code: 'invalid', message, details, advice } };
}

const tooOld = (workflow: PreparedWorkflow, id: string, why: string): RunChoice =>
  refuse(workflow, `run ${id} cannot be retried: ${why}`);

const otherInput = (workflow: PreparedWorkflow, id: string, changes: string[]): RunChoice =>
  refuse(workflow, `the run id "${id}" is taken by a run with another file or other params`, [
    `What differs: ${changes.join('; ')}.`,
  ]);

/** How the workflow at hand differs from the one that a run was last tried with. */
export function differences({ try: { steps, params, digest } }: RunState, workflow: PreparedWorkflow): string[] {
  const before = new Set(steps.map(({ id }) => id));
  const after = new Set(workflow.steps.map(({ id }) => id));
  const show = (given: typeof params, name: string): string =>
    Object.hasOwn(given, name) ? canonicalJson(given[name]).slice(0, 200) : 'unset';
  return [
    ...(digest === workflow.digest ? [] : ['the file, or one that it refers to, has changed']),
    ...[...after].filter((id) => !before.has(id)).map((id) => `step "${id}" is new`),
    ...[...before].filter((id) => !after.has(id)).map((id) => `step "${id}" is gone`),
    ...Object.keys({ ...params, ...workflow.params })
      .filter((name) => paramHasChanged(params, workflow.params, name))
      .map((name) => `param "${name}" was ${show(params, name)} and is now ${show(workflow.params, name)}`),
  ];
}
