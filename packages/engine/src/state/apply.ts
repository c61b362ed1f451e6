import { lostTasks, mainStepsAreThrough, stepOutcome, verdictOf } from './outcome.ts';
import { enterInstances, reopenSteps } from './reopen.ts';
import { applyResolution } from './resolution.ts';
import type { Definition, EndedLaunch, Instance, RunState, StepState, StoredChange, Task, TaskRef } from './state.ts';
import { freshTally } from './tally.ts';
import { instanceAt, stepAt, taskAt } from './tasks.ts';
import { withInstance, withStep } from './update.ts';

export function open(change: Extract<StoredChange, { type: 'opened' }>): RunState {
  const { id, uid, name, namespace, definition, at } = change;
  return { id, uid, name, namespace, seq: 1, startedAt: at, unreleased: [], ...begin(definition, [], at) };
}

/** The next state. It is pure, so a stored journal always replays to the state that wrote it. */
export function apply(before: RunState, change: StoredChange): RunState {
  const state = { ...before, seq: before.seq + 1 };
  const { seq } = state;
  const { at } = change;
  switch (change.type) {
    case 'opened':
      return open(change);
    case 'reopened':
      return { ...state, ...begin(change.definition, state.steps, at) };
    case 'step-entered': {
      const instances = enterInstances(stepAt(state, change).instances, change.items, change.onceKeys);
      return withStep(state, change.step, {
        status: 'running',
        instances,
        tally: freshTally(instances),
        onceKey: change.onceKey,
        startedAt: at,
      });
    }
    case 'step-skipped':
      return withStep(state, change.step, { status: 'skipped', finishedAt: at });
    case 'step-refused':
      return withStep(state, change.step, { status: 'failed', failure: { error: change.error, seq }, finishedAt: at });
    case 'step-ended':
      return withStep(state, change.step, { status: stepOutcome(stepAt(state, change)), finishedAt: at });
    case 'attempt-started': {
      const { attempts, startedAt = at } = taskAt(state, change.ref);
      const task: Task = { status: 'running', launch: change.launch, attempts: attempts + 1, startedAt };
      const { started = seq } = instanceAt(state, change.ref);
      return withTask(state, change.ref, task, { started, once: change.once });
    }
    case 'checkpointed': {
      const effect = change.tookEffect === undefined ? {} : { effect: change.tookEffect ? seq : undefined };
      return withLaunch(state, change.ref, { checkpoint: change.data }, effect);
    }
    case 'stopping':
      return withLaunch(state, change.ref, { stopping: change.reason }, {});
    case 'attempt-withdrawn': {
      const { attempts, startedAt } = taskAt(state, change.ref);
      const task: Task = { status: 'pending', attempts: attempts - 1, startedAt: attempts > 1 ? startedAt : undefined };
      return withTask(endLaunch(state, change.ref, 'cancelled'), change.ref, task, {});
    }
    case 'attempt-failed': {
      const { attempts, startedAt } = taskAt(state, change.ref);
      const task: Task = { status: 'retrying', error: change.error, retryAt: change.retryAt, attempts, startedAt };
      return withTask(endLaunch(state, change.ref, 'failed'), change.ref, task, {});
    }
    case 'task-ended': {
      const { ref, outcome } = change;
      const { attempts, startedAt } = taskAt(state, ref);
      const tookEffect = outcome.status === 'succeeded' || 'completed' in outcome;
      const ended = outcome.status === 'skipped' ? state : endLaunch(state, ref, outcome.status);
      const task: Task = { ...outcome, attempts, startedAt, finishedAt: at, seq };
      const { once = instanceAt(state, ref).once } = change;
      return withTask(ended, ref, task, tookEffect ? { effect: seq, once } : { once });
    }
    case 'released':
      return { ...state, unreleased: state.unreleased.filter((launch) => launch.key !== change.key) };
    case 'halted':
      return { ...state, halt: { reason: change.reason, error: change.error, seq } };
    case 'wrapping-up':
      return { ...state, wrapUp: { undo: !mainStepsAreThrough(state) && lostTasks(state).length === 0 } };
    case 'finished':
      return { ...state, result: { ...verdictOf(state), finishedAt: at } };
    case 'superseded':
      return supersede(state, change.message, at);
    case 'resolved':
      return applyResolution(state, change);
  }
}

function begin(definition: Definition, earlier: readonly StepState[], at: number) {
  const { timeout } = definition;
  const deadline = timeout === undefined ? undefined : at + timeout;
  const steps = reopenSteps(definition.steps, earlier);
  return { ...definition, timeout, deadline, steps, halt: undefined, wrapUp: undefined, result: undefined };
}

function supersede(state: RunState, message: string, at: number): RunState {
  const verdict = verdictOf(state);
  const onlyUnfinished = verdict.status === 'failed' && verdict.error?.step === undefined && !state.halt;
  if (!onlyUnfinished) return { ...state, result: { ...verdict, finishedAt: at } };
  return {
    ...state,
    result: { status: 'cancelled', error: { code: 'failed', message }, finishedAt: at, superseded: true },
  };
}

/** `marks` describe the step's own work, so an `undo` or `cleanup` does not set them. */
function withTask(state: RunState, ref: TaskRef, task: Task, marks: Partial<Instance>): RunState {
  return withInstance(state, ref, ref.phase === 'do' ? { ...marks, do: task } : { [ref.phase]: task });
}

function withLaunch(state: RunState, ref: TaskRef, news: Partial<EndedLaunch>, marks: Partial<Instance>): RunState {
  const task = taskAt(state, ref);
  return task.status === 'running'
    ? withTask(state, ref, { ...task, launch: { ...task.launch, ...news } }, marks)
    : state;
}

function endLaunch(state: RunState, ref: TaskRef, outcome: EndedLaunch['outcome']): RunState {
  const task = taskAt(state, ref);
  if (task.status !== 'running') return state;
  return { ...state, unreleased: [...state.unreleased, { ...task.launch, ref, attempt: task.attempts, outcome }] };
}
