import type { KubeObject } from '../../objects.ts';

export type {
  V1DaemonSet,
  V1Deployment,
  V1EndpointSlice,
  V1PersistentVolumeClaim,
  V1ReplicaSet,
  V1Service,
  V1StatefulSet,
} from '@kubernetes/client-node';

type Unparsed<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Unparsed<T[K]> } : T;

/** One of client-node's models as it comes over the wire, where times are text. */
export type Raw<Model> = KubeObject & Unparsed<Omit<Model, 'metadata'>>;
