import { groupOf, type KubeObject } from '../../objects.ts';
import { isBuiltIn } from '../../resources/builtin.ts';
import { absent, type Condition, type Lookup, pending, type Verdict } from '../condition.ts';
import { hasEnded, jobSucceeded } from '../outcome.ts';
import { parseStatusTest } from '../status-test.ts';
import { claimReady } from './claim.ts';
import { daemonSetReady } from './daemon-set.ts';
import { definitionReady } from './definition.ts';
import { deploymentReady } from './deployment.ts';
import { genericReady } from './generic.ts';
import { operatorRules } from './operators.ts';
import { podReady } from './pod.ts';
import { replicaSetReady } from './replica-set.ts';
import { byFirstRule, compileRule, namesKindOf } from './rule.ts';
import { serviceReady } from './service.ts';
import { statefulSetReady } from './stateful-set.ts';

type Rule = (object: never, lookup?: Lookup) => Verdict;

const builtInRules: Record<string, Rule> = {
  'apps/Deployment': deploymentReady,
  'apps/StatefulSet': statefulSetReady,
  'apps/DaemonSet': daemonSetReady,
  'apps/ReplicaSet': replicaSetReady,
  '/ReplicationController': replicaSetReady,
  'batch/Job': jobSucceeded,
  '/Pod': podReady,
  '/Service': serviceReady,
  '/PersistentVolumeClaim': claimReady,
  'apiextensions.k8s.io/CustomResourceDefinition': definitionReady,
};

function customResourceReady(object: KubeObject, lookup?: Lookup): Verdict {
  // Only the rules for this kind are compiled, so that the start of a wait does not pay for the whole table.
  const candidates = operatorRules
    .filter((rule) => namesKindOf(rule, object))
    .map((rule) => compileRule(rule, parseStatusTest));
  return byFirstRule(candidates, object) ?? { ...genericReady(object, lookup), rule: 'generic' };
}

/**
 * Met when the object does what its spec asks: only the new pods of a rollout are left, a Service has an endpoint, a
 * Job has succeeded. Called outside a wait, it has only the object to go by, and cannot see a pod that is terminating.
 * A custom resource is judged by the rule for its operator, or else needs a sign of health, and the verdict
 * names that rule. A wait's `readyRules` come before all of these. The wait fails with code `failed` once the object
 * cannot become ready, as when a rollout has passed its progress deadline.
 *
 * @example
 * ```ts
 * import { connect, ready, until } from 'kubestep';
 *
 * await until(connect(), { resource: 'deployments', name: 'orders' }, ready);
 * ```
 */
export const ready: Condition = (object, lookup) => {
  if (!object) return absent;
  if (object.metadata.deletionTimestamp && !hasEnded(object)) return pending('is being deleted');
  const byUser = lookup?.byReadyRules?.(object);
  if (byUser) return byUser;
  if (!isBuiltIn(object)) return customResourceReady(object, lookup);
  return (builtInRules[`${groupOf(object.apiVersion)}/${object.kind}`] ?? genericReady)(object as never, lookup);
};
