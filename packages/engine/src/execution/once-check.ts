// What a `once` record says about a step that is about to start.
import type { Advice } from '@kubestep/workflow';
import { adviceLine } from '../model/advice.ts';
import type { Change, StartFacts } from '../model/changes.ts';
import {
  holdsResult,
  isForced,
  isOpenToAll,
  type OnceId,
  type OnceRecord,
  onceIdOf,
  partsOfOnce,
} from '../model/once.ts';
import { formatPath, isNamedIn } from '../model/paths.ts';
import { inputsOf, namespaceFor } from '../model/scope.ts';
import type { Instance, Outcome, StepState } from '../model/state.ts';
import { runOf, taskRef, workOf } from '../model/tree.ts';
import type { DriverContext } from './driver-context.ts';
import type { StepEvaluator } from './evaluator.ts';

type Driver = DriverContext & { evaluator: StepEvaluator };

const prefetched = new WeakMap<StepState, Promise<unknown>>();

/** The ids of the records of a step's pending items. One whose key cannot be evaluated fails at its own turn. */
function pendingIds({ evaluator }: Driver, step: StepState): [Instance, OnceId][] {
  const prepared = evaluator.prepared(step);
  if (prepared.type !== 'action' || !prepared.once) return [];
  return step.instances.flatMap((instance): [Instance, OnceId][] => {
    try {
      const scope = evaluator.scopes.of(instance);
      const key = instance.do.status === 'pending' ? prepared.once?.evaluate(scope) : undefined;
      return key === undefined ? [] : [[instance, onceIdOf(instance, key, namespaceFor(prepared, instance, scope))]];
    } catch {
      return [];
    }
  });
}

/** Gives the task's end if it is not to run, and otherwise the cursor that an earlier run left, if any. */
export async function consultOnce(
  driver: Driver,
  instance: Instance,
  { once: key, namespace }: StartFacts,
): Promise<Change | Pick<StartFacts, 'cursor'>> {
  if (key === undefined) return {};
  const { step } = instance;
  const { records } = driver.once;
  const run = runOf(instance);
  if (!prefetched.has(step)) prefetched.set(step, records.prefetch(pendingIds(driver, step).map(([, id]) => id)));
  await prefetched.get(step);
  const id = onceIdOf(instance, key, namespace);
  const known = records.known(id);
  // With `lock: false`, the run that was at work on it may have ended since.
  const { record } = known && known.record?.status !== 'running' ? known : await records.read(id);
  const end = (outcome: Outcome): Change => ({
    type: 'task-ended',
    ref: taskRef(workOf(instance)),
    outcome,
    ...(outcome.status === 'skipped' && { once: key, namespace }),
  });
  const isOwn = record?.runUid === run.uid;
  if (
    record &&
    !isOpenToAll(record) &&
    (holdsResult(record) ? !isForced(instance) && !(isOwn && record.underminedBy) : !isOwn)
  )
    return end(barredBy(driver, record));

  const prepared = driver.evaluator.action(instance);
  if (!record?.cursor || !prepared.repeat || isOwn || instance.cursor || isForced(instance)) return {};
  const { spoilt, ...cursor } = record.cursor;
  const hasChanged = (): boolean =>
    inputsOf(prepared, driver.evaluator.scopes.of(instance), namespace).withoutImage !== cursor.inputs;
  if (isNamedIn(run.keep, instance) || !((spoilt && !prepared.idempotent) || hasChanged())) return { cursor };
  const message = `its cursor, from round ${cursor.round} of run ${record.run}, is in doubt. Go on from it with --keep, or start again with --rerun.`;
  return end({ status: 'failed', error: { code: 'failed', message } });
}

/** Skips the items that have run before, so that no one is asked about a wave with nothing in it. False if none has. */
export async function skipRecorded(driver: Driver, step: StepState): Promise<boolean> {
  const ids = pendingIds(driver, step);
  await driver.once.records.prefetch(ids.map(([, id]) => id));
  const { seq } = driver.journal.state;
  for (const [instance, id] of ids) {
    const { record } = driver.once.records.known(id) ?? {};
    if (record?.status !== 'succeeded' || record.summary || isForced(instance) || step.status !== 'running') continue;
    driver.journal.record({
      type: 'task-ended',
      ref: taskRef(workOf(instance)),
      outcome: barredBy(driver, record),
      once: id.key,
      namespace: id.namespace,
    });
  }
  return driver.journal.state.seq !== seq;
}

export function barredBy({ session }: DriverContext, record: OnceRecord): Outcome {
  const key = record.key === '' ? '' : ` for the key "${record.key}"`;
  if (record.status === 'succeeded')
    return { status: 'skipped', outputs: record.outputs ?? {}, reason: `it succeeded${key} in run ${record.run}` };
  if (isOpenToAll(record)) {
    const message = `this "once" step has got further${key} in run ${record.run}. A new run goes on from there.`;
    return { status: 'failed', error: { code: 'failed', message } };
  }
  const message = `this "once" step ${record.status === 'lost' ? 'was lost' : 'is under way'}${key} in run ${record.run}`;
  const command = {
    verb: 'resolve' as const,
    workflow: record.workflow,
    step: formatPath(partsOfOnce(record)),
    key: record.key,
    stepNamespace: record.namespace,
  };
  const advice: Advice[] = [
    { text: 'If that run is over, and the work is in place', command: { ...command, as: 'succeeded' } },
    { text: 'If it is not', command: { ...command, as: 'failed' } },
  ];
  return {
    status: 'failed',
    error: { code: 'locked', message, details: advice.map((way) => adviceLine(way, session.formatCommand)) },
  };
}
