// Starts what a task does next: a group's block, a question, or an attempt that it then sees to its end.
import type { ResolvedConfig, ReversingBody, Scope } from '@kubestep/workflow';
import type { Change, StartFacts } from '../model/changes.ts';
import { mayStart, mustWaitForTidying } from '../model/decide.ts';
import { inputsOf, namespaceFor } from '../model/scope.ts';
import type { AttemptRecord, Instance, Outcome, TaskNode } from '../model/state.ts';
import { unclaim } from '../model/tally.ts';
import { askerRef, blocksAround, taskOf, taskRef } from '../model/tree.ts';
import { isPaused, timedBlocksOf } from '../model/waiting.ts';
import { newQuestion } from './ask.ts';
import { Attempt } from './attempt.ts';
import type { DriverContext } from './driver-context.ts';
import type { StepEvaluator } from './evaluator.ts';
import { type Lookahead, newAttemptKey } from './lookahead.ts';
import { barredBy, consultOnce } from './once-check.ts';
import { failureOf } from './plugin-calls.ts';

export interface Starter extends DriverContext {
  evaluator: StepEvaluator;
  lookahead: Lookahead;
}

interface Ready extends StartFacts {
  resolved: ResolvedConfig;
  cursorInputs?: string | undefined;
}

export async function startTask(driver: Starter, node: TaskNode): Promise<void> {
  const { journal, leaving, once, lookahead } = driver;
  const { instance, phase } = node;
  if (mustWaitForTidying(node)) await driver.waitUntil(() => !mustWaitForTidying(node));
  const ready = await (phase === 'do' ? prepareWork(driver, node) : prepareReversal(driver, node));
  const setUp =
    'resolved' in ready && phase === 'do' ? await lookahead.take(instance, ready.resolved, ready.namespace) : undefined;
  if (leaving.aborted || !mayStart(node, Date.now()) || mustWaitForTidying(node)) return;
  if ('type' in ready) {
    journal.record(ready);
    return ready.type === 'rounds-resumed' ? restoreRound(driver, node) : undefined;
  }

  const { resolved, cursorInputs, ...facts } = ready;
  const ref = taskRef(node);
  const launch = {
    ...limitsOf(driver, node, facts),
    key: setUp?.key ?? newAttemptKey(),
    checkpoint: setUp?.checkpoint,
    cursorInputs,
  };
  journal.record({ type: 'attempt-started', ref, launch, ...facts });
  if (setUp) lookahead.forget(instance);
  unclaim(instance);
  const attempt = new Attempt(driver, node);
  await journal.flush();
  // That write has shown every request that was stored before it.
  const isHeldBack = phase === 'do' && taskOf(node).attempts === 1 && isPaused(instance.step);
  // Any attempt may be the first to get here, since a crash or a pause can come between a stored start and its claim.
  const rival = phase === 'do' && !isHeldBack ? await once.claim(instance) : undefined;
  if (isHeldBack || rival) {
    lookahead.discard(setUp);
    return journal.record(
      rival ? { type: 'task-ended', ref, outcome: barredBy(driver, rival) } : { type: 'attempt-withdrawn', ref },
    );
  }
  if (phase === 'undo')
    await once.beforeUndo(
      instance,
      blocksAround(instance.step.block).findLast(({ wrapUp }) => wrapUp?.undo) ?? instance.step.block,
    );
  const ended = attempt.run(resolved);
  if (phase === 'do') lookahead.prepareAfter(instance);
  return ended;
}

/** Has `until` evaluated for a round that ended with no runner, and does not run that round again. */
async function restoreRound(driver: Starter, node: TaskNode): Promise<void> {
  const { journal, once } = driver;
  const { instance } = node;
  await journal.flush();
  const rival = await once.claim(instance);
  // A cancel or a failure elsewhere may have ended the step meanwhile.
  if (instance.do.status !== 'between-rounds') return;
  journal.record(rival ? ending(node, barredBy(driver, rival)) : { type: 'round-restored', ref: taskRef(node) });
}

function limitsOf(
  { evaluator }: Starter,
  node: TaskNode,
  { repeatDeadline }: StartFacts,
): Pick<AttemptRecord, 'deadline' | 'timeout' | 'mayRetry'> {
  const { timeout, retry } = evaluator.body(node);
  const now = Date.now();
  // The clock of a block that has waited for a person starts again with this attempt.
  const around =
    node.phase === 'do'
      ? timedBlocksOf(node.instance.step).map(({ deadline = 0, waitingSince = now }) => deadline + now - waitingSince)
      : [];
  const deadline = Math.min(now + timeout, repeatDeadline ?? Number.MAX_SAFE_INTEGER, ...around);
  return { deadline, timeout, mayRetry: taskOf(node).attempts + 1 < retry.attempts };
}

const ending = (node: TaskNode, outcome: Outcome): Change => ({ type: 'task-ended', ref: taskRef(node), outcome });

/** Gives the task's end in place of what an expression throws. Trouble with the store is no failure of the step. */
async function orFailure<T>({ secrets }: Starter, node: TaskNode, evaluate: () => Promise<T> | T): Promise<T | Change> {
  try {
    return await evaluate();
  } catch (error) {
    return ending(node, { status: 'failed', error: failureOf(error, secrets) });
  }
}

/** A runner without the file may have scheduled a retry, and could not evaluate its `if`. */
function unwantedRetry({ evaluator }: Starter, node: TaskNode): Change | undefined {
  const task = taskOf(node);
  if (task.status !== 'retrying' || task.uncounted || evaluator.retryDelay(node, task.error) !== undefined)
    return undefined;
  return ending(node, { status: task.error.code === 'lost' ? 'lost' : 'failed', error: task.error });
}

async function prepareWork(driver: Starter, node: TaskNode): Promise<Change | Ready> {
  const { evaluator } = driver;
  const { instance } = node;
  const step = evaluator.prepared(instance.step);
  const isFirst = instance.do.status === 'pending';
  const placed = await orFailure(driver, node, (): Change | StartFacts => {
    if (!isFirst) return unwantedRetry(driver, node) ?? { once: instance.once, namespace: instance.namespace };
    const scope = evaluator.scope(node);
    const namespace = namespaceFor(step, instance, scope);
    return step.type === 'group'
      ? { type: 'group-opened', ref: taskRef(node), namespace }
      : { namespace, once: step.once?.evaluate(scope) };
  });
  if ('type' in placed || step.type === 'group') return placed as Change;
  if (!isFirst && Date.now() >= (instance.repeatDeadline ?? Number.POSITIVE_INFINITY)) {
    return ending(node, { status: 'failed', error: evaluator.repeatTimeout(instance) });
  }
  const earlier = isFirst ? await consultOnce(driver, instance, placed) : {};
  if ('type' in earlier) return earlier;
  const ready = await orFailure(driver, node, async (): Promise<Change | Ready> => {
    const scope = evaluator.scope({
      ...node,
      instance: { ...instance, cursor: earlier.cursor ? { ...earlier.cursor, seq: 0 } : instance.cursor },
    });
    const isUnjudged = step.repeat && (earlier.cursor ?? instance.cursor)?.unjudged;
    const resolved = isUnjudged ? undefined : await step.body.resolve(scope);
    const { all, withoutImage } = inputsOf(step, scope, placed.namespace);
    const repeatDeadline = step.repeat && (instance.repeatDeadline ?? Date.now() + step.repeat.timeout);
    const facts = { ...placed, ...earlier, inputs: all, repeatDeadline };
    return resolved
      ? { ...facts, resolved, cursorInputs: step.repeat && withoutImage }
      : { type: 'rounds-resumed', ref: taskRef(node), ...facts };
  });
  return 'resolved' in ready && step.body.gate ? ask(driver, instance, ready, step.body.timeout) : ready;
}

async function ask(driver: Starter, instance: Instance, { resolved, inputs }: Ready, timeout: number): Promise<Change> {
  return {
    type: 'asked',
    ref: askerRef(instance),
    question: await newQuestion(driver, String(resolved.config), timeout),
    inputs,
  };
}

async function prepareReversal(driver: Starter, node: TaskNode): Promise<Change | Ready> {
  const { evaluator } = driver;
  const { instance, phase } = node;
  const body = evaluator.body(node) as ReversingBody;
  const evaluate = async (scope: Scope): Promise<Change | Ready> => {
    if (taskOf(node).status === 'pending' && body.when && !body.when.evaluate(scope)) {
      return ending(node, { status: 'skipped', outputs: {}, reason: 'its "if" is false' });
    }
    return unwantedRetry(driver, node) ?? { resolved: await body.resolve(scope) };
  };
  return orFailure(driver, node, () =>
    evaluate(evaluator.scope(node)).catch((error: unknown) => {
      // The mended body of a cleanup that is owed may read a param that is new.
      if (phase === 'cleanup' && instance.ranIn)
        return evaluate(evaluator.scopes.of(instance, { ranIn: instance.ranIn }));
      throw error;
    }),
  );
}
