import { KubestepError, sleep } from '@kubestep/base';
import { type Cluster, type Resource, type ResourceName, resolveResource, UnknownKindError } from '@kubestep/watch';
import type { CheckContext, Finding, StepContext } from '@kubestep/workflow';
import { isKnown, transientFinding } from '../findings.ts';
import { definedKind } from './permissions.ts';

type Context = Pick<StepContext, 'signal' | 'progress' | 'deadline'>;

const discoveryTimeoutMs = 10_000;

/**
 * Tries `work` again while the cluster does not know its kind, for a short time. Discovery lists a kind, or a new
 * version of one, only some time after its definition is Established, and any earlier step may have just made that.
 */
export async function retryWhileKindUnknown<T>(context: Context, work: () => Promise<T>): Promise<T> {
  const end = Math.min(Date.now() + discoveryTimeoutMs, context.deadline);
  for (let pause = 100; ; pause *= 2) {
    try {
      return await work();
    } catch (error) {
      const left = end - Date.now();
      if (!(error instanceof UnknownKindError) || left <= 0) throw error;
      context.progress(error.message);
      await sleep(Math.min(pause, left), context.signal);
    }
  }
}

export const servedResource = (cluster: Cluster, name: ResourceName, context: Context): Promise<Resource> =>
  retryWhileKindUnknown(context, () => resolveResource(cluster, name, context.signal));

/** Goes on to `check` if the server knows the kind. One that an earlier step defines cannot be checked yet. */
export async function checkIfServed(
  cluster: Cluster,
  name: ResourceName,
  context: CheckContext,
  check: (resource: Resource) => Promise<Finding[]> | Finding[],
): Promise<Finding[]> {
  if (!isKnown(JSON.stringify(name)) || definedKind(context, name)) return [];
  let resource: Resource;
  try {
    resource = await resolveResource(cluster, name, context.signal);
  } catch (error) {
    if (error instanceof KubestepError && error.code === 'invalid') return [transientFinding(context, error.message)];
    throw error;
  }
  return check(resource);
}
