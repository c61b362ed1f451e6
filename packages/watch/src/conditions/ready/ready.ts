import { groupOf, type KubeObject } from '../../objects.ts';
import { absent, type Condition, type Lookup, pending, type Verdict } from '../condition.ts';
import { hasEnded, jobSucceeded } from '../outcome.ts';
import { claimReady } from './claim.ts';
import { daemonSetReady } from './daemon-set.ts';
import { definitionReady } from './definition.ts';
import { deploymentReady } from './deployment.ts';
import { genericReady } from './generic.ts';
import { podReady } from './pod.ts';
import { replicaSetReady } from './replica-set.ts';
import { serviceReady } from './service.ts';
import { statefulSetReady } from './stateful-set.ts';

type Rule = (object: never, lookup?: Lookup) => Verdict;

const rules: Record<string, Rule> = {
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

const ruleFor = ({ apiVersion, kind }: KubeObject): Rule => rules[`${groupOf(apiVersion)}/${kind}`] ?? genericReady;

/** Met when the object does what its spec asks: a rollout is over, a Service has an endpoint, a Job has succeeded. */
export const ready: Condition = (object, lookup) => {
  if (!object) return absent;
  if (object.metadata.deletionTimestamp && !hasEnded(object)) return pending('is being deleted');
  return ruleFor(object)(object as never, lookup);
};
