// How steps, blocks and runs ended, or are bound to.
import type { Outputs } from '@kubestep/base';
import type { Failure, StepStatus, Subject } from '@kubestep/workflow';
import { sizeOf } from './definition.ts';
import { pathOf, subjectOf } from './paths.ts';
import type { Block, Halt, Instance, Result, RunState, StepState, Task, TaskNode } from './state.ts';
import { findTasks, hasEnded, listed, phases, wentWrong, workOf } from './tree.ts';

/** The status of a step none of whose instances is still at work. */
export function stepOutcome(step: StepState): StepStatus {
  const statuses = new Set(listed(step).map((instance) => instance.do.status));
  if (statuses.has('lost')) return 'lost';
  if (statuses.has('cancelled')) return 'cancelled';
  if (statuses.has('failed') || step.failure) return 'failed';
  if ([...statuses].some((status) => status !== 'succeeded' && status !== 'skipped')) return 'cancelled';
  return statuses.has('skipped') && statuses.size === 1 ? 'skipped' : 'succeeded';
}

/** As stored: one map, or a list in item order under `forEach`. */
export function outputsOf(step: StepState): Outputs | Outputs[] {
  const each = listed(step).map(({ do: task }) => (hasEnded(task) && 'outputs' in task ? task.outputs : {}));
  return step.outline.forEach ? each : (each[0] ?? {});
}

const toleratesFailure = (step: StepState): boolean => step.outline.continueOnError === true && !step.cutShort;

/** Whether the steps that need this one may go on. */
export const isThrough = (step: StepState): boolean =>
  step.status === 'succeeded' || step.status === 'skipped' || (step.status === 'failed' && toleratesFailure(step));

export const mainStepsAreThrough = ({ tally }: Block): boolean => tally.through === tally.main;

/** Whether a step starts no more items. */
export function startsNoMoreItems({ outline: { forEach }, tally, failure, wave }: StepState): boolean {
  if (failure || tally.fatal > 0) return true;
  if (tally.failed === 0) return false;
  if (!forEach) return true;
  const { maxFailures, failFast, waves } = forEach;
  const isCanary = waves !== undefined && wave === waves.findIndex((size) => size !== 'approve');
  return isCanary || (maxFailures ? tally.failed > sizeOf(maxFailures, tally.listed) : failFast);
}

export function failsItsBlock(step: StepState): boolean {
  if (step.status === 'pending' || step.outline.finally) return false;
  if (step.status !== 'running') return !isThrough(step);
  return step.tally.fatal > 0 || (startsNoMoreItems(step) && !step.outline.continueOnError);
}

/** The cancel or timeout that stops a step. None reaches into `finally`. */
export function haltOf({ outline, block }: StepState): Halt | undefined {
  return outline.finally ? undefined : (block.halt ?? (block.owner && haltOf(block.owner.step)));
}

/** Whether no main step of the block may start. An independent item goes on when others fail. */
export function startsNoMoreSteps({ halt, tally, owner }: Block): boolean {
  if (halt || tally.failing > 0) return true;
  if (!owner || owner.step.outline.finally) return false;
  return owner.step.outline.forEach?.independent
    ? haltOf(owner.step) !== undefined
    : startsNoMoreSteps(owner.step.block);
}

export const isInFinally = ({ outline, block }: StepState): boolean =>
  outline.finally === true || (block.owner !== undefined && isInFinally(block.owner.step));

/** Only these stop when the run is cancelled. */
export const isMainTask = ({ instance, phase }: TaskNode): boolean => phase === 'do' && !isInFinally(instance.step);

export const mayStillRun = (task: Task): boolean => task.status === 'lost' && task.mayStillRun === true;

export const unstoppedTasks = (block: Block): TaskNode[] => findTasks(block, mayStillRun);

/** Its work ran to its end. Under `repeat`, bad outputs end only a round. */
export const isDone = ({ do: task, step }: Instance): boolean =>
  task.status === 'succeeded' || ('completed' in task && task.completed === true && !step.outline.repeats);

/** The round after its cursor has run, and its outputs could not be used. */
export const hadBadRound = ({ do: task, cursor }: Instance): true | undefined =>
  ('completed' in task && task.completed) || cursor?.spoilt;

export type Verdict = Pick<Result, 'status' | 'error'>;

/** What has gone wrong so far: a lost task wins, and then the first failure. */
export function firstFailure(block: Block): Verdict | undefined {
  let first:
    | { status: Verdict['status']; error: Failure; seq: number; of: StepState | TaskNode | undefined }
    | undefined;
  const consider = (found: NonNullable<typeof first>): void => {
    const rank = first
      ? Number(first.status === 'lost') - Number(found.status === 'lost') || found.seq - first.seq
      : -1;
    if (rank < 0) first = found;
  };
  const visit = (current: Block, tolerated: boolean): void => {
    const { halt, failure, owner } = current;
    const of = owner && workOf(owner);
    if (failure && !tolerated) consider({ ...failure, status: 'failed', of });
    // A halt that came too late to stop anything does not make the work untrue.
    if (halt && !tolerated && !mainStepsAreThrough(current)) {
      consider({ ...halt, status: halt.reason === 'cancel' ? 'cancelled' : 'failed', of });
    }
    for (const step of current.steps) {
      const allowed = tolerated || toleratesFailure(step);
      if (step.failure && !allowed) consider({ ...step.failure, status: 'failed', of: step });
      for (const instance of step.instances) {
        if (instance.block) visit(instance.block, allowed);
        for (const phase of instance.block ? [] : phases) {
          const task = instance[phase];
          if (!wentWrong(task)) continue;
          const isAllowed =
            phase === 'do' && (task.status === 'failed' ? allowed : task.status === 'cancelled' && tolerated);
          if (!isAllowed) consider({ status: task.status, error: task.error, seq: task.seq, of: { instance, phase } });
        }
      }
    }
  };
  visit(block, false);
  return (
    first && { status: first.status, error: { ...first.error, ...(first.of && briefSubject(subjectOf(first.of))) } }
  );
}

const briefSubject = ({ path, ...subject }: Subject): Subject =>
  path === subject.step ? subject : { ...subject, path };

export const cleanupIsDue = (instance: Instance): boolean =>
  instance.step.outline.kinds.cleanup !== undefined && instance.started !== undefined && !hasEnded(instance.cleanup);

/** The result of a block that gets no further. Success needs every step through and every cleanup done. */
export function verdictOf(block: Block): Verdict {
  const failure = firstFailure(block);
  if (failure) return failure;
  const left =
    block.steps.find((step) => !isThrough(step)) ??
    findTasks(block, (_, phase, instance) => phase === 'cleanup' && cleanupIsDue(instance))[0]?.instance.step;
  if (!left) return { status: 'succeeded' };
  const message = `${block.owner ? 'it was stopped' : 'the run ended'} before step "${pathOf(left)}" was through`;
  return { status: block.owner ? 'cancelled' : 'failed', error: { code: 'failed', message } };
}

export function supersededResult(run: RunState, message: string): Omit<Result, 'finishedAt'> {
  const verdict = verdictOf(run.root);
  const onlyUnfinished = verdict.status === 'failed' && verdict.error?.step === undefined && !run.root.halt;
  return onlyUnfinished ? { status: 'cancelled', error: { code: 'failed', message }, superseded: true } : verdict;
}
