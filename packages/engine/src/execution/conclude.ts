// What follows from the end of an attempt: another attempt, the next round, or the end of its task.
import { messageOf } from '@kubestep/base';
import { holdsSecret } from '@kubestep/workflow';
import type { Change } from '../model/changes.ts';
import { mayRunAgain } from '../model/debts.ts';
import { getsNoMoreAttempts, timeoutOf } from '../model/decide.ts';
import { subjectOf } from '../model/paths.ts';
import type { Outcome, TaskNode } from '../model/state.ts';
import { roundOf } from '../model/tasks.ts';
import { taskOf, taskRef } from '../model/tree.ts';
import { isOverdue, timedBlocksOf } from '../model/waiting.ts';
import { cannotMask, type DriverContext } from './driver-context.ts';
import { now } from './session.ts';

/** `wasOrphaned`: the runner that started the attempt has died. */
export function conclude(driver: DriverContext, node: TaskNode, given: Outcome, wasOrphaned: boolean): void {
  const { journal, session } = driver;
  const outcome = 'error' in given && cannotMask(driver) ? { ...given, error: { ...given.error, details: [] } } : given;
  if ('outputs' in outcome && holdsSecret(outcome.outputs) && (roundOf(node) ?? 1) === 1) {
    const message =
      'an output holds the text of a secret param. It is stored as a reference, which follows that param if it changes.';
    session.emit({ type: 'step-progress', time: now(), ...subjectOf(node), message, warning: true });
  }
  journal.record(changeAfter(driver, node, outcome, wasOrphaned));
  const late =
    node.phase === 'do' &&
    'error' in outcome &&
    timedBlocksOf(node.instance.step).find((block) => isOverdue(block, Date.now()));
  if (late) journal.record(timeoutOf(late));
}

function changeAfter(
  { evaluator, secrets }: DriverContext,
  node: TaskNode,
  outcome: Outcome,
  wasOrphaned: boolean,
): Change {
  const { instance, phase } = node;
  const ref = taskRef(node);
  const task = taskOf(node);
  const end = (ending: Outcome): Change => ({ type: 'task-ended', ref, outcome: ending });
  if (outcome.status === 'succeeded' && roundOf(node) !== undefined)
    return { type: 'round-ended', ref, outputs: outcome.outputs };
  if (!('error' in outcome) || outcome.status === 'cancelled' || (phase === 'do' && getsNoMoreAttempts(instance)))
    return end(outcome);
  const { error } = outcome;
  if (outcome.status === 'lost') {
    if (phase !== 'do' || !mayRunAgain({ ...outcome, attempts: 0, finishedAt: 0, seq: 0 }, instance))
      return end(outcome);
    if (wasOrphaned) return { type: 'attempt-failed', ref, error, retryAt: Date.now(), uncounted: true };
  } else if (outcome.completed) {
    return end(outcome);
  } else if (
    evaluator &&
    phase === 'do' &&
    error.code === 'timeout' &&
    Date.now() >= (instance.repeatDeadline ?? Number.POSITIVE_INFINITY)
  ) {
    return end({
      status: 'failed',
      error: {
        ...evaluator.repeatTimeout(instance),
        details: [`Round ${roundOf(node)} was stopped: ${error.message}`, ...(error.details ?? [])],
      },
    });
  }
  const isLate = phase === 'do' && timedBlocksOf(instance.step).some((block) => isOverdue(block, Date.now()));
  if (task.status !== 'running' || !task.launch.mayRetry || isLate) return end(outcome);
  try {
    const delay = evaluator ? evaluator.retryDelay(node, error) : 0;
    return delay === undefined ? end(outcome) : { type: 'attempt-failed', ref, error, retryAt: Date.now() + delay };
  } catch (thrown) {
    return end({
      ...outcome,
      error: {
        ...error,
        details: [...(error.details ?? []), secrets.mask(`It was not retried: ${messageOf(thrown)}`)],
      },
    });
  }
}
