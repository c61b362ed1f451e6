import { inParallel } from '@kubestep/engine';
import { type Cluster, isForbidden, isNotFound, request } from '@kubestep/watch';
import type { Permission } from '@kubestep/workflow';

const questionsAtOnce = 16;

/** Asks the server about each right, and words those that are missing. */
export async function missingPermissions(
  cluster: Cluster,
  wanted: readonly Permission[],
  runNamespace: string,
  signal: AbortSignal,
): Promise<string[]> {
  const needed = wanted.filter(({ optional }) => !optional);
  const questions = new Map<string, object>();
  for (const { apiGroup: group, resource: path, verbs, names, namespace = runNamespace, clusterWide } of needed) {
    const [resource, subresource] = path.split('/');
    for (const verb of verbs) {
      for (const name of names ?? [undefined]) {
        const what = `${path}${group ? `.${group}` : ''}${name ? ` "${name}"` : ''}${clusterWide ? '' : ` in namespace "${namespace}"`}`;
        questions.set(`not allowed to ${verb} ${what}`, {
          group,
          resource,
          subresource,
          verb,
          name,
          namespace: clusterWide ? undefined : namespace,
        });
      }
    }
  }
  const ask = async ([words, resourceAttributes]: [string, object]): Promise<string[]> => {
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    const { body } = await request<{ status?: { allowed?: boolean } }>(cluster, {
      method: 'POST',
      path,
      body: { spec: { resourceAttributes } },
      signal,
    });
    return body.status?.allowed ? [] : [words];
  };
  return (await inParallel([...questions], ask, questionsAtOnce)).flat();
}

/** The caller's user name. Servers before 1.27 have no way to ask, and any server may refuse to say. */
export async function whoAmI(cluster: Cluster, signal: AbortSignal): Promise<string | undefined> {
  for (const version of ['v1', 'v1beta1']) {
    try {
      const { body } = await request<{ status?: { userInfo?: { username?: string } } }>(cluster, {
        method: 'POST',
        path: `/apis/authentication.k8s.io/${version}/selfsubjectreviews`,
        body: {},
        signal,
      });
      return body.status?.userInfo?.username;
    } catch (error) {
      if (!isNotFound(error) && !isForbidden(error)) throw error;
    }
  }
  return undefined;
}
