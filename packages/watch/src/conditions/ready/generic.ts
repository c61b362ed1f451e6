import { conditionsOf, type KubeObject, trueCondition } from '../../objects.ts';
import { isBuiltIn } from '../../resources/builtin.ts';
import { met, never, pending, type Verdict } from '../condition.ts';
import { describeCondition, isStale, unobserved } from '../has-condition.ts';
import { jobSucceeded } from '../outcome.ts';

/** kstatus's conventions, except that a custom resource which no controller has touched is not ready. */
export function genericReady(object: KubeObject): Verdict {
  const conditions = conditionsOf(object);
  const stalled = trueCondition(object, 'Stalled');
  const deciding =
    stalled ??
    trueCondition(object, 'Reconciling') ??
    conditions.find(({ type }) => type === 'Ready') ??
    conditions.find(({ type }) => type === 'Available');
  if (isStale(object) || isStale(object, deciding)) return unobserved;
  if (stalled) return never(describeCondition(stalled));
  if (deciding) {
    const isReady = deciding.status === 'True' && deciding.type !== 'Reconciling';
    return (isReady ? met : pending)(describeCondition(deciding));
  }
  if (isBuiltIn(object)) return met('exists');
  // A controller may still recover from a failure, unless it says Stalled.
  const outcome = jobSucceeded(object);
  if (outcome.state === 'never') return pending(outcome.reason);
  const status: { phase?: unknown } = object.status ?? {};
  if (status.phase === 'Pending') return pending('is in the phase Pending');
  // A schema can fill these in as defaults, as that of a Gateway does, with no controller at all.
  const [first] = conditions;
  if (first && conditions.every((one) => one.status === 'Unknown')) return pending(describeCondition(first));
  const hasStatus = Object.values(status).some((value) => !Array.isArray(value) || value.length > 0);
  return hasStatus ? met('has a status, and no Ready condition') : pending('has no status yet');
}
