import { owesWrapUp, stepOutcome, unstoppedTasks, verdictOf } from './outcome.ts';
import type { Outcome, RunState, StepState, StoredChange } from './state.ts';
import { findTasks, stepAt, taskAt } from './tasks.ts';
import { withInstance, withStep } from './update.ts';

/** A person says how a task ended. For an `undo`, they say whether the step's own work is still in place. */
export function applyResolution(before: RunState, change: Extract<StoredChange, { type: 'resolved' }>): RunState {
  const { ref, at } = change;
  const { attempts, startedAt } = taskAt(before, ref);
  const succeeded = (change.as === 'succeeded') !== (ref.phase === 'undo');
  const outcome: Outcome = succeeded
    ? { status: 'succeeded', outputs: {} }
    : { status: 'failed', error: { code: 'failed', message: 'marked as failed with kubestep resolve' } };
  let state = withInstance(before, ref, {
    [ref.phase]: { ...outcome, attempts, startedAt, finishedAt: at, seq: before.seq, resolved: true },
    ...(ref.phase === 'do' && succeeded ? { effect: before.seq } : {}),
  });
  if (stepAt(state, ref).status === 'lost') {
    state = withStep(state, ref.step, { status: stepOutcome(stepAt(state, ref)) });
  }
  const wasHeldBack = unstoppedTasks(before).length > 0 && unstoppedTasks(state).length === 0;
  if (wasHeldBack && owesWrapUp(state) && !state.result?.superseded) return resume(state);
  return state.result ? { ...state, result: { ...state.result, error: undefined, ...verdictOf(state) } } : state;
}

/** Pods that might still run kept `cleanup` and `finally` from running, so the run is open again. */
function resume(state: RunState): RunState {
  const wrapUpBegan = findTasks(
    state,
    (task, phase, _, step) => task.attempts > 0 && (phase !== 'do' || !!step.outline.finally),
  );
  if (wrapUpBegan.length > 0) return { ...state, result: undefined };
  const goOn = (step: StepState): StepState =>
    step.status === 'cancelled' ? { ...step, status: 'running', finishedAt: undefined } : step;
  return { ...state, steps: state.steps.map(goOn), wrapUp: undefined, result: undefined };
}
