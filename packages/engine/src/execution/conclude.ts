// What follows from the end of an attempt: another attempt, the next round, or the end of its task.
import { messageOf } from '@kubestep/base';
import { needsPerson, type Outcome } from '../ledger/entries.ts';
import type { Change } from '../schedule/changes.ts';
import { getsNoMoreAttempts, timeoutOf } from '../schedule/decide.ts';
import type { TaskNode } from '../schedule/state.ts';
import { itemRef, roundOf, taskRef } from '../schedule/tree.ts';
import { isOverdue, timedBlocksOf } from '../schedule/waiting.ts';
import { cannotMask, type DriverContext } from './driver-context.ts';
import { withinRunLimit } from './run-limit.ts';

export interface Circumstances {
  /** The last lines to show with a failure. */
  log: readonly string[];
  /** The runner that started the attempt has died. */
  wasOrphaned: boolean;
}

const keptLogs = 1000;

/** What of an outcome may go into the run's record. */
function storable(driver: DriverContext, node: TaskNode, given: Outcome, log: readonly string[]): Outcome {
  const { ledger, logs } = driver.journal.state;
  const outcome = { ...given };
  const hasOutputs =
    'outputs' in outcome && typeof outcome.outputs === 'object' && Object.keys(outcome.outputs).length > 0;
  if (hasOutputs && cannotMask(driver)) outcome.outputs = 'the runner that saw it end could not mask its secrets';
  if ('error' in outcome) {
    const { undo, cleanup } = node.type === 'action' ? node.step.outline.kinds : {};
    if (hasOutputs && !undo && !cleanup) outcome.outputs = 'it failed, and had no undo or cleanup to keep them for';
    if (cannotMask(driver)) outcome.error = { ...outcome.error, details: [] };
    else if (log.length > 0 && node.task.status === 'running')
      outcome.error = { ...outcome.error, log: node.task.launch.key };
    if (outcome.error.log !== undefined) logs.set(outcome.error.log, log);
    if (logs.size > keptLogs) logs.delete([...logs.keys()][keptLogs / 2] as string);
  }
  return withinRunLimit(ledger, outcome, node.type === 'action');
}

export function conclude(
  driver: DriverContext,
  node: TaskNode,
  given: Outcome,
  { log, wasOrphaned }: Circumstances,
): void {
  const { journal } = driver;
  const outcome = storable(driver, node, given, log);
  journal.record(changeAfter(driver, node, outcome, wasOrphaned));
  const late =
    node.type === 'action' &&
    'error' in outcome &&
    timedBlocksOf(node.step).find((block) => isOverdue(block, driver.now()));
  if (late) journal.record(timeoutOf(late));
}

function changeAfter(driver: DriverContext, node: TaskNode, outcome: Outcome, wasOrphaned: boolean): Change {
  const { evaluator, secrets } = driver;
  const [ref, now, action] = [taskRef(node), driver.now(), node.type === 'action' ? node : undefined];
  const end = (ending: Outcome): Change => ({ type: 'task-ended', ref, outcome: ending });
  if (action && outcome.status === 'succeeded' && roundOf(action))
    return { type: 'round-ended', ref: itemRef(action), outputs: outcome.outputs };
  if (!('error' in outcome) || outcome.status === 'cancelled' || (action && getsNoMoreAttempts(action)))
    return end(outcome);
  const { error } = outcome;
  if (outcome.status === 'lost') {
    // An idempotent step whose work has stopped can simply run again.
    if (!action?.step.outline.idempotent || needsPerson(outcome)) return end(outcome);
    if (wasOrphaned) return { type: 'attempt-failed', ref, error, retryAt: now, uncounted: true };
  } else if (outcome.how === 'completed') {
    return end(outcome);
  } else if (evaluator && action?.roundsEndAt !== undefined && error.code === 'timeout' && now >= action.roundsEndAt) {
    const details = [`Round ${roundOf(action)} was stopped: ${error.message}`, ...(error.details ?? [])];
    return end({ ...outcome, error: { ...evaluator.repeatTimeout(action), details, log: error.log } });
  }
  const isLate = action && timedBlocksOf(action.step).some((block) => isOverdue(block, now));
  if (node.task.status !== 'running' || !node.task.launch.mayRetry || isLate) return end(outcome);
  try {
    const delay = evaluator ? evaluator.retryDelay(node, error) : 0;
    if (delay === undefined) return end(outcome);
    return {
      type: 'attempt-failed',
      ref,
      error,
      retryAt: now + delay,
      outputs: outcome.status === 'lost' ? undefined : outcome.outputs,
    };
  } catch (thrown) {
    const details = [...(error.details ?? []), secrets.mask(`It was not retried: ${messageOf(thrown)}`)];
    return end({ ...outcome, error: { ...error, details } });
  }
}
