// The kubelet stops a container that fails its liveness or startup probe. If that then exits 0, its pod shows a plain
// success, and an Event is the only trace.

import { isForbidden, type JobView, type KubeEvent, list, type Pod } from '@kubestep/watch';
import { builtin } from '../api.ts';
import { allPods, exitOf } from './judge.ts';
import type { JobAttempt } from './observer.ts';

/** Whether a probe stopped the work that seems to have succeeded. It asks only about a container that has a probe. */
export async function wasStoppedByProbe(view: JobView, { api, checkpoint }: JobAttempt): Promise<boolean> {
  if (checkpoint.wrapped) return false;
  const probedIn = (pod: Pod): string[] =>
    pod.spec.containers
      .filter((container) => 'livenessProbe' in container || 'startupProbe' in container)
      .map(({ name }) => name)
      .filter((name) => name === (checkpoint.container ?? name) && exitOf(pod, name)?.exitCode === 0);
  // A container that may restart has had another go since.
  const suspects = allPods(view).filter((pod) => pod.spec.restartPolicy === 'Never' && probedIn(pod).length > 0);
  if (suspects.length === 0) return false;
  const scope = { resource: builtin('events'), namespace: api.namespace, fieldSelector: 'reason=Killing' };
  const found = await list(api.cluster, scope, { signal: api.signal }).catch((error: unknown) => {
    if (!isForbidden(error)) throw error;
  });
  return ((found?.items ?? []) as KubeEvent[]).some(({ involvedObject, message = '' }) => {
    const pod = suspects.find(({ metadata }) => metadata.uid === involvedObject.uid);
    // The kubelet words it in either way, and has no such Event for a container that ended by itself.
    const [, container = ''] = /^(?:Stopping container|Container) (\S+)/.exec(message) ?? [];
    return pod !== undefined && probedIn(pod).includes(container);
  });
}
