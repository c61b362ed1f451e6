import type { Cluster } from '../connection/cluster.ts';
import { request } from '../connection/request.ts';
import { groupOf, type KubeObject } from '../objects.ts';
import { groupPath } from './resource.ts';

interface ResourceList {
  resources?: { name: string; kind: string }[];
}

interface Schema {
  properties?: object;
  'x-kubernetes-group-version-kind'?: { group: string; kind: string }[];
}

/**
 * Whether objects of a custom kind can have a status, by what any user may read. Undefined if the server does not
 * describe the kind, as for a moment after its definition is made.
 */
export async function kindHasStatus(
  cluster: Cluster,
  { apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>,
  signal: AbortSignal,
): Promise<boolean | undefined> {
  const get = async <T>(path: string): Promise<T | undefined> =>
    (await request<T>(cluster, { method: 'GET', path, signal })).body;
  const { resources = [] } = (await get<ResourceList>(groupPath(apiVersion))) ?? {};
  const plural = resources.find((entry) => entry.kind === kind && !entry.name.includes('/'))?.name;
  if (plural === undefined) return undefined;
  if (resources.some(({ name }) => name === `${plural}/status`)) return true;

  // Some operators write the status with the rest of the object, so only the schema shows that there is one.
  const document = await get<{ components?: { schemas?: Record<string, Schema> } }>(
    `/openapi/v3${groupPath(apiVersion)}`,
  );
  const schema = Object.values(document?.components?.schemas ?? {}).find((one) =>
    one['x-kubernetes-group-version-kind']?.some((name) => name.kind === kind && name.group === groupOf(apiVersion)),
  );
  return schema && Object.hasOwn(schema.properties ?? {}, 'status');
}
