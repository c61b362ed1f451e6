import { groupOf } from '../objects.ts';
import { isNamed, type NamedResource, type Resource, type ResourceName, withoutNames } from './resource.ts';

// Each entry is a kind and its short name. All have been served at these versions since 1.24.
const namespacedKinds = {
  v1: 'Pod:po Service:svc ConfigMap:cm Secret ServiceAccount:sa PersistentVolumeClaim:pvc Endpoints:ep Event:ev ReplicationController:rc ResourceQuota:quota LimitRange:limits',
  'apps/v1': 'Deployment:deploy StatefulSet:sts DaemonSet:ds ReplicaSet:rs',
  'batch/v1': 'Job CronJob:cj',
  'autoscaling/v2': 'HorizontalPodAutoscaler:hpa',
  'coordination.k8s.io/v1': 'Lease',
  'discovery.k8s.io/v1': 'EndpointSlice',
  'networking.k8s.io/v1': 'Ingress:ing NetworkPolicy:netpol',
  'policy/v1': 'PodDisruptionBudget:pdb',
  'rbac.authorization.k8s.io/v1': 'Role RoleBinding',
};
const clusterKinds = {
  v1: 'Namespace:ns Node:no PersistentVolume:pv',
  'apiextensions.k8s.io/v1': 'CustomResourceDefinition:crd:crds',
  'apiregistration.k8s.io/v1': 'APIService',
  'rbac.authorization.k8s.io/v1': 'ClusterRole ClusterRoleBinding',
  'scheduling.k8s.io/v1': 'PriorityClass:pc',
  'storage.k8s.io/v1': 'StorageClass:sc',
};

function expand(table: Record<string, string>, namespaced: boolean): NamedResource[] {
  return Object.entries(table).flatMap(([apiVersion, entries]) =>
    entries.split(' ').map((entry) => {
      const [kind = '', ...shortNames] = entry.split(':');
      const plural = `${kind.toLowerCase()}s`.replace(/ys$/, 'ies').replace(/sss$/, 'sses').replace(/tss$/, 'ts');
      const version = apiVersion.slice(apiVersion.indexOf('/') + 1);
      return { group: groupOf(apiVersion), version, plural, kind, namespaced, shortNames };
    }),
  );
}

export const builtins: readonly NamedResource[] = [...expand(namespacedKinds, true), ...expand(clusterKinds, false)];

/** A common built-in kind, found with no request. */
export function builtinResource(name: ResourceName): Resource | undefined {
  const found = builtins.find((resource) => isNamed(resource, name));
  return found && withoutNames(found);
}

// A suffix would not do: Gateway API and volume snapshots are custom resources under k8s.io.
const builtinGroup =
  /^([^.]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

/** True for every kind of Kubernetes' own, also those too rare for the table above. */
export const isBuiltIn = ({ apiVersion }: { apiVersion: string }): boolean => builtinGroup.test(groupOf(apiVersion));

export const jobs = builtinResource('jobs') as Resource;
export const pods = builtinResource('pods') as Resource;
export const events = builtinResource('events') as Resource;
export const endpointSlices = builtinResource('endpointslices') as Resource;
