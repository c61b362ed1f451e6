import { conditionsOf, type KubeObject, type StatusCondition, trueCondition } from '../../objects.ts';
import { isBuiltIn } from '../../resources/builtin.ts';
import { type Lookup, met, never, pending, type Verdict } from '../condition.ts';
import { isStale, unobserved } from '../generation.ts';
import { describeCondition } from '../has-condition.ts';
import { meaningOf } from '../status-words.ts';
import { describeSilence, healthSign } from './health.ts';
import { allConditionsOf, conditionSign, countSign, fieldSign } from './signs.ts';

/** The rule for a kind that has no other: kstatus's conventions, then any sign of trouble, then one of health. */
export function genericReady(object: KubeObject, lookup?: Lookup): Verdict {
  const stalled = trueCondition(object, 'Stalled');
  const reconciling = trueCondition(object, 'Reconciling');
  const summary = lastOfType(object, 'ready') ?? lastOfType(object, 'available');
  if (isStale(object) || isStale(object, stalled ?? reconciling ?? summary)) return unobserved;
  if (stalled) return never(describeCondition(stalled));
  if (reconciling) return pending(describeCondition(reconciling));
  if (summary && !/^true$/i.test(summary.status)) return pending(describeCondition(summary));
  if (isBuiltIn(object)) return builtInReady(object, summary);

  // A controller may still recover from a failure, unless it says Stalled.
  const conditions = allConditionsOf(object);
  // Available says only that some of it works, as it does of a Deployment in the middle of a rollout.
  const saysReady = summary?.type.toLowerCase() === 'ready';
  const sign = conditionSign(conditions, saysReady) ?? fieldSign(object, saysReady);
  if (sign) return pending(sign);
  const shortfall = saysReady ? undefined : countSign(object);
  if (shortfall) return pending(shortfall);
  if (summary) return met(describeCondition(summary));
  if (conditions.length > 0 && conditions.every((condition) => isStale(object, condition))) return unobserved;
  // A schema can fill these in as defaults, with no controller at all.
  const [first] = conditions;
  if (first && conditions.every(({ status }) => status === 'Unknown')) return pending(describeCondition(first));
  const health = healthSign(object, conditions);
  if (health) return met(health);
  const hasStatus = Object.values(object.status ?? {}).some((value) => !Array.isArray(value) || value.length > 0);
  if (hasStatus) return pending(describeSilence(object, conditions));
  return object.status == null && lookup?.kindHasStatus?.(object) === false
    ? met('exists, and its kind has no status')
    : pending('has no status yet. If it never gets one, wait for the condition "create"');
}

const lastOfType = (object: KubeObject, type: string): StatusCondition | undefined =>
  conditionsOf(object).findLast((condition) => condition.type.toLowerCase() === type);

/** Most of Kubernetes' own kinds, such as a ConfigMap, have no controller to wait for. */
function builtInReady({ status }: KubeObject, summary: StatusCondition | undefined): Verdict {
  const phase = String((status as { phase?: unknown } | null | undefined)?.phase ?? '');
  const meaning = meaningOf(phase);
  if (meaning === 'failing' || meaning === 'under-way') return pending(`is in the phase ${phase}`);
  return met(summary ? describeCondition(summary) : 'exists');
}
