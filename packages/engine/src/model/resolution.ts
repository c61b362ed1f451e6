import type { Outputs } from '@kubestep/base';
import type { Change, ChangeOf } from './changes.ts';
import { cleanupsLeftIn, finallyStepsLeft, owedUndos } from './debts.ts';
import { isInFinally, stepOutcome, unstoppedTasks, verdictOf } from './outcome.ts';
import type { Block, Instance, Outcome, RunState, StepState, TaskNode } from './state.ts';
import { recount, updateInstance, updateStep } from './tally.ts';
import { blocksAround, findTasks, hasEnded, nodeAt, runOf, taskOf, taskRef } from './tree.ts';
import { underminedIn } from './undo.ts';

export function resolutionOf(node: TaskNode, as: 'succeeded' | 'failed', outputs: Outputs | undefined): Change {
  const { instance, phase } = node;
  // Finished rounds count, unless a step that they needed was undone. For a lost step, the person speaks of one round.
  const dropsCursor =
    phase === 'do' &&
    as === 'failed' &&
    instance.do.status !== 'lost' &&
    underminedIn(runOf(instance).root).has(instance);
  return { type: 'resolved', ref: taskRef(node), as, outputs, dropsCursor: dropsCursor || undefined };
}

/** A person says how a task ended. For an `undo`, they say whether the step's own work is still in place. */
export function applyResolution(run: RunState, change: ChangeOf<'resolved'>): void {
  const node = nodeAt(run, change.ref);
  const { instance, phase } = node;
  const task = taskOf(node);
  const { seq } = run;
  const succeeded = (change.as === 'succeeded') !== (phase === 'undo');
  const known = task.status === 'succeeded' ? task.outputs : instance.cursor?.outputs;
  const outcome: Outcome = succeeded
    ? { status: 'succeeded', outputs: { ...(phase === 'do' && known), ...change.outputs } }
    : { status: 'failed', error: { code: 'failed', message: 'marked as failed with kubestep resolve' } };
  const wasHeldBack = unstoppedTasks(run.root).length > 0;
  updateInstance(instance, {
    [phase]: {
      ...outcome,
      attempts: task.attempts,
      startedAt: task.startedAt,
      finishedAt: change.at,
      seq,
      resolved: true,
    },
    ...(phase === 'do' && { underminedBy: undefined, ...(succeeded && { effect: instance.effect ?? seq }) }),
    ...(change.dropsCursor && { cursor: undefined }),
  });
  const blocks = blocksAround(instance.step.block);
  restate(instance);
  if (run.result?.superseded) return;
  if (wasHeldBack && unstoppedTasks(run.root).length === 0 && owesWrapUp(run)) goOn(run, blocks);
  else if (run.result) run.result = { ...run.result, error: undefined, ...verdictOf(run.root) };
}

/** Brings the statuses around an instance in line with it. */
function restate({ step }: Instance): void {
  if (step.finishedAt !== undefined && step.startedAt !== undefined)
    updateStep(step, () => Object.assign(step, { status: stepOutcome(step) }));
  const { owner } = step.block;
  if (!owner || !hasEnded(owner.do)) return;
  const { status, error } = verdictOf(step.block);
  const { attempts, startedAt, finishedAt, seq } = owner.do;
  const outcome: Outcome = error
    ? { status: status as 'failed', error: { code: error.code, message: error.message } }
    : step.block.outputs || !owner.step.outline.group?.hasOutputs
      ? { status: 'succeeded', outputs: step.block.outputs ?? {} }
      : { status: 'cancelled', error: { code: 'failed', message: 'its outputs have not been evaluated' } };
  updateInstance(owner, { do: { ...outcome, attempts, startedAt, finishedAt, seq } });
  restate(owner);
}

function owesWrapUp(run: RunState): boolean {
  return (
    finallyStepsLeft(run).length + cleanupsLeftIn(run.root).length + owedUndos({ ...run, result: undefined }).length > 0
  );
}

/** Pods that might still run kept `cleanup` and `finally` from running, so the run is open again. */
function goOn(run: RunState, blocks: readonly Block[]): void {
  const reopen = (step: StepState): void => void Object.assign(step, { status: 'running', finishedAt: undefined });
  run.result = undefined;
  for (const block of blocks) {
    const { owner } = block;
    const wrapUpBegan = findTasks(
      block,
      (task, phase, { step }) => step.block === block && task.attempts > 0 && (phase !== 'do' || isInFinally(step)),
    );
    if (wrapUpBegan.length === 0) {
      block.wrapUp = undefined;
      for (const step of block.steps) if (step.status === 'cancelled') reopen(step);
    }
    if (!owner) continue;
    owner.do = { status: 'open', attempts: 1, startedAt: owner.do.startedAt };
    reopen(owner.step);
  }
  recount(run);
}
