// Which run a command means.
import { canonicalJson } from '@kubestep/base';
import { type PreparedWorkflow, readsOfSteps } from '@kubestep/workflow';
import { isMainTask, startsNoMoreSteps } from '../model/outcome.ts';
import type { RunState } from '../model/state.ts';
import { findTasks, runningTasks } from '../model/tree.ts';
import { type HistoryEntry, inputOf } from '../storage/history.ts';
import type { AdmissionInput, Refusal } from './input.ts';

export type RunChoice =
  | { type: 'new'; because?: string }
  /** Only its entry in the history is left. */
  | { type: 'recall'; entry: HistoryEntry }
  | { type: 'report' | 'carry-on' | 'retry'; run: RunState }
  | { type: 'refuse'; refusal: Refusal };

type Clues = Pick<AdmissionInput, 'workflow' | 'request' | 'liveRuns'>;

function unfinishedRun(
  { workflow, request, liveRuns }: Clues,
  history: readonly HistoryEntry[],
): HistoryEntry | undefined {
  const input = inputOf(workflow);
  return request.abandon
    ? undefined
    : history.findLast((run) => !liveRuns?.has(run.id) && !run.result && run.input === input);
}

/** The id of the one stored run that the command could be about. */
export function candidateOf(clues: Clues, history: readonly HistoryEntry[]): string | undefined {
  const { request, liveRuns } = clues;
  const last = history.at(-1);
  return (
    request.runId ??
    unfinishedRun(clues, history)?.id ??
    (request.retryFailed && last && !liveRuns?.has(last.id) ? last.id : undefined)
  );
}

export function chooseRun(input: AdmissionInput): RunChoice {
  const { workflow, request, stored, seqAtArrival } = input;
  const id = candidateOf(input, stored.history);
  if (id === undefined) return { type: 'new' };
  const isNamed = request.runId !== undefined;
  const entry = stored.history.find((run) => run.id === id);
  const run = stored.runs.get(id);
  const isSame = (run ? inputOf(run) : entry?.input) === inputOf(workflow);
  const later = entry?.result && laterRunThatStarted(input, entry);
  if (!run) {
    if (!isNamed || !entry?.result) return { type: 'new' };
    if (request.retryFailed) return tooOld(workflow, id, 'only its result is still stored');
    return isSame ? { type: 'recall', entry } : otherInput(workflow, id, ['another file or other params']);
  }

  const failedBefore = seqAtArrival === undefined || seqAtArrival === run.seq;
  if (request.retryFailed && failedBefore) {
    if (later && isNamed) return tooOld(workflow, id, `run ${later.id} has started steps since`);
    // A runner that died just after reopening it has started nothing, and has not listed it as open either.
    const wasBeingReopened =
      !run.result &&
      entry?.result !== undefined &&
      run.try > 1 &&
      run.root.steps.every(({ status }) => status === 'pending');
    if (wasBeingReopened || canReopen(run, isNamed)) {
      const param = run.through && changedParamsRead(run, workflow)[0];
      if (!param) return { type: 'retry', run };
      const because = `run ${id} had got through its steps, and param "${param}" has changed: this is the next release`;
      return isNamed ? refuse(workflow, `${because}, and cannot have the same run id`) : { type: 'new', because };
    }
  }
  if (isNamed && !isSame) return otherInput(workflow, id, differences(run, workflow));
  // A run that ended but is still listed as open never got to tell anyone its result.
  if (!isNamed && unfinishedRun(input, stored.history)?.id !== id) return { type: 'new' };
  const isRerun = request.rerun?.length && canonicalJson(request.rerun) !== canonicalJson(run.rerun ?? []);
  if (!isRerun) return { type: run.result ? 'report' : 'carry-on', run };
  if (run.result) {
    return refuse(
      workflow,
      `run ${id} has ended, so --rerun needs ${run.result.status === 'succeeded' ? '' : '--retry-failed or '}a new run`,
    );
  }
  if (runningTasks(run).length === 0 && !run.root.halt && !hasBegunToWrapUp(run)) return { type: 'retry', run };
  const advice = [{ text: 'Carry it on first', command: { verb: 'run' as const, workflow: workflow.name } }];
  return {
    type: 'refuse',
    refusal: { code: 'invalid', message: `run ${id} is in the middle of a step, so --rerun cannot apply`, advice },
  };
}

function laterRunThatStarted({ stored }: AdmissionInput, entry: HistoryEntry): HistoryEntry | undefined {
  return stored.history.slice(stored.history.indexOf(entry) + 1).findLast(({ id, result, idle }) => {
    const run = result ? undefined : stored.runs.get(id);
    return run ? findTasks(run.root, (_task, _phase, { started }) => started !== undefined).length > 0 : !idle;
  });
}

/** A later run that succeeded, whose work a report of this one does not bring back. */
export function laterSuccess(history: readonly HistoryEntry[], id: string): string | undefined {
  const position = history.findIndex((run) => run.id === id);
  const later =
    position < 0 ? undefined : history.slice(position + 1).findLast(({ result }) => result?.status === 'succeeded');
  return later && `nothing ran now: run ${later.id} has succeeded since run ${id}, and its work is still in place`;
}

const hasBegunToWrapUp = (run: RunState): boolean =>
  findTasks(run.root, (task, phase, instance) => {
    const isOver = instance.step.block.owner !== undefined && instance.step.block.owner.do.status !== 'open';
    return (
      task.attempts > 0 &&
      !isOver &&
      !isMainTask({ instance, phase }) &&
      !instance.cleanupOwed &&
      !(instance.step.block.owner && instance.step.outline.forEach?.independent)
    );
  }).length > 0;

/** It failed; or it is bound to, and has not begun to wrap up. */
function canReopen(run: RunState, isNamed: boolean): boolean {
  if (run.result) return run.result.status !== 'succeeded' && (isNamed || !run.result.superseded);
  return startsNoMoreSteps(run.root) && !run.root.halt && runningTasks(run).length === 0 && !hasBegunToWrapUp(run);
}

export const paramHasChanged = (before: RunState['params'], now: RunState['params'], name: string): boolean =>
  canonicalJson([before[name]]) !== canonicalJson([now[name]]);

/** A param that the run did not have is an edit of the file, and not another release. */
function changedParamsRead(run: RunState, { steps, params }: PreparedWorkflow): string[] {
  const read = readsOfSteps(steps.filter((step) => !step.finally)).flatMap((reads) => reads.params);
  return read.filter((name) => Object.hasOwn(run.params, name) && paramHasChanged(run.params, params, name));
}

function refuse({ name }: PreparedWorkflow, message: string, details: string[] = []): RunChoice {
  const advice = [
    { text: 'Give a new --run-id, or none', command: { verb: 'run' as const, workflow: name, runId: null } },
  ];
  return { type: 'refuse', refusal: { code: 'invalid', message, details, advice } };
}

const tooOld = (workflow: PreparedWorkflow, id: string, why: string): RunChoice =>
  refuse(workflow, `run ${id} cannot be retried: ${why}`);

export const otherInput = (workflow: PreparedWorkflow, id: string, changes: string[]): RunChoice =>
  refuse(workflow, `the run id "${id}" is taken by a run with another file or other params`, [
    `What differs: ${changes.join('; ')}.`,
  ]);

/** How the workflow at hand differs from the one that a run was started with. */
export function differences(run: RunState, workflow: PreparedWorkflow): string[] {
  const before = new Set(run.root.steps.map(({ outline }) => outline.id));
  const after = new Set(workflow.steps.map(({ id }) => id));
  const show = (params: RunState['params'], name: string): string =>
    Object.hasOwn(params, name) ? canonicalJson(params[name]).slice(0, 200) : 'unset';
  return [
    ...(run.digest === workflow.digest ? [] : ['the file, or one that it refers to, has changed']),
    ...[...after].filter((id) => !before.has(id)).map((id) => `step "${id}" is new`),
    ...[...before].filter((id) => !after.has(id)).map((id) => `step "${id}" is gone`),
    ...Object.keys({ ...run.params, ...workflow.params })
      .filter((name) => paramHasChanged(run.params, workflow.params, name))
      .map((name) => `param "${name}" was ${show(run.params, name)} and is now ${show(workflow.params, name)}`),
  ];
}
