import { KubestepError } from '@kubestep/base';
import { ApiError, isUnknownVersion } from '../connection/api-error.ts';
import type { Cluster } from '../connection/cluster.ts';
import { request } from '../connection/request.ts';
import type { KubeObject } from '../objects.ts';
import { apiVersionOf, type Resource, resourcePath } from '../resources/resource.ts';

/** What one list or one watch covers. */
export interface Scope {
  readonly resource: Resource;
  /** Undefined spans all namespaces. */
  readonly namespace: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
}

export interface Listing {
  items: KubeObject[];
  version: string;
}

interface Page {
  metadata?: { resourceVersion?: string; continue?: string };
  items?: KubeObject[] | null;
}

export interface ReadOptions {
  signal?: AbortSignal | undefined;
  onRetry?: ((error: ApiError) => void) | undefined;
}

const pageSize = 500;
const pageBytes = 8 << 20;

/** Small objects get larger pages, since each page costs a round trip. */
function nextPageSize(items: readonly KubeObject[]): number {
  const sample = items.slice(-20);
  const fitting = Math.floor((pageBytes * sample.length) / JSON.stringify(sample).length);
  return Math.min(10 * pageSize, Math.max(pageSize, fitting));
}

/** Sends no resourceVersion, so the answer is current and never a cache's stale one. */
async function readPage(cluster: Cluster, scope: Scope, query: object, options: ReadOptions): Promise<Page> {
  const { resource, namespace, labelSelector, fieldSelector } = scope;
  const path = resourcePath(resource, namespace);
  const call = { method: 'GET', path, query: { labelSelector, fieldSelector, ...query } };
  const { body } = await request<Page | null>(cluster, { ...call, ...options }).catch((error: unknown) => {
    throw error instanceof ApiError && error.status === 400 ? new KubestepError('invalid', error.message) : error;
  });
  // Reading a portal's page as an empty list would report every object as deleted.
  if (body?.items === undefined || !body.metadata) {
    throw new KubestepError('cluster', `${cluster.server} did not answer ${path} with a Kubernetes list`);
  }
  return body;
}

export async function list(cluster: Cluster, scope: Scope, options: ReadOptions = {}): Promise<Listing> {
  const head = { apiVersion: apiVersionOf(scope.resource), kind: scope.resource.kind };
  let items: KubeObject[] = [];
  let limit: number | undefined = pageSize;
  let next: string | undefined;
  for (;;) {
    try {
      const page: Page = await readPage(cluster, scope, { limit, continue: next }, options);
      // The items of built-in kinds come without these two fields.
      for (const item of page.items ?? []) items.push(Object.assign(item, head));
      next = page.metadata?.continue;
      if (!next) return { items, version: page.metadata?.resourceVersion ?? '' };
      limit = nextPageSize(items);
    } catch (error) {
      if (!next || !isUnknownVersion(error)) throw error;
      // Paging outlasted its snapshot and might again, so take everything at once.
      [items, limit, next] = [[], undefined, undefined];
    }
  }
}

/** The server's present version, at the price of one object. */
export async function currentVersion(cluster: Cluster, scope: Scope, options: ReadOptions): Promise<string> {
  return (await readPage(cluster, scope, { limit: 1 }, options)).metadata?.resourceVersion ?? '';
}
