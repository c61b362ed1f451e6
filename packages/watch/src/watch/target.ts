import { KubestepError } from '@kubestep/errors';
import { Observable } from 'rxjs';
import type { Cluster } from '../connection/cluster.ts';
import { resolveResource } from '../resources/resolve.ts';
import type { ResourceName } from '../resources/resource.ts';
import type { Query } from './route.ts';

/** Which objects. With neither a name nor a selector, all of the kind in the namespace. */
export interface Target {
  /** Such as `jobs`, `deploy`, `widgets.example.com` or `{ apiVersion, kind }`. */
  resource: ResourceName;
  name?: string | undefined;
  /** The cluster's default unless given. */
  namespace?: string | undefined;
  allNamespaces?: boolean | undefined;
  labelSelector?: string | undefined;
  fieldSelector?: string | undefined;
}

export type FilteredTarget = Target & Pick<Query, 'filter' | 'filterText'>;

export async function queryOf(cluster: Cluster, target: FilteredTarget, signal: AbortSignal): Promise<Query> {
  const resource = await resolveResource(cluster, target?.resource, signal);
  const { name, labelSelector, fieldSelector, filter, filterText } = target;
  if (name !== undefined && target.allNamespaces && resource.namespaced) {
    throw new KubestepError('invalid', `"${name}" cannot be looked up by name across all namespaces`);
  }
  const namespace = resource.namespaced && !target.allNamespaces ? target.namespace || cluster.namespace : undefined;
  return { resource, namespace, name, labelSelector, fieldSelector, filter, filterText };
}

/** Emits once. Unsubscribing stops any discovery. */
export function queriesOf(cluster: Cluster, targets: readonly FilteredTarget[]): Observable<Query[]> {
  return new Observable((subscriber) => {
    const controller = new AbortController();
    Promise.all(targets.map((target) => queryOf(cluster, target, controller.signal))).then(
      (queries) => {
        subscriber.next(queries);
        subscriber.complete();
      },
      (error: unknown) => subscriber.error(error),
    );
    return () => controller.abort();
  });
}
