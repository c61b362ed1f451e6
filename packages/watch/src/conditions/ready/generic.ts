import { conditionsOf, groupOf, type KubeObject, trueCondition } from '../../objects.ts';
import { builtinResource } from '../../resources/builtin.ts';
import { met, never, pending, type Verdict } from '../condition.ts';
import { describeCondition, isStale, unobserved } from '../has-condition.ts';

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
  if (builtinResource(object) || !groupOf(object.apiVersion).includes('.')) return met('exists');
  const hasStatus = Object.keys(object.status ?? {}).length > 0;
  return hasStatus ? met('has a status, and no Ready condition') : pending('has no status yet');
}
