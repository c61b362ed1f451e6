import { type Pod, trueCondition } from '../objects.ts';
import type { JobView } from './job-view.ts';
import { interference, isTerminal, statusesOf } from './pod-status.ts';

/** True once nothing of the pod's own work can still run. */
export function hasStopped(pod: Pod): boolean {
  const statuses = pod.status?.containerStatuses ?? [];
  return isTerminal(pod) || (statuses.length > 0 && statuses.every(({ state }) => state?.terminated));
}

/** Whether something at this time came before the containers ended. Times have whole seconds, so a tie counts. */
export function cameFirst(pod: Pod, time: number): boolean {
  if (!hasStopped(pod)) return true;
  const ends = statusesOf(pod).map(({ state }) => Date.parse(state?.terminated?.finishedAt ?? ''));
  return !(time > Math.max(...ends.filter((end) => !Number.isNaN(end))));
}

/** How the pod was cut short, in which case its exit code proves nothing. Reads on from `pod NAME`. */
export function disruptionOf(pod: Pod, gone: boolean): string | undefined {
  const target = trueCondition(pod, 'DisruptionTarget');
  if (target ? cameFirst(pod, Date.parse(target.lastTransitionTime ?? '')) : pod.status?.reason)
    return interference(pod);
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  const asked = Date.parse(deletionTimestamp ?? '') - deletionGracePeriodSeconds * 1000;
  const wasDeleted = deletionTimestamp ? cameFirst(pod, asked) : gone && !hasStopped(pod);
  return wasDeleted ? 'was deleted before it had finished' : undefined;
}

/**
 * A container that answers SIGTERM by exiting 0 completes its Job with the work undone. So a Complete Job is believed
 * only if, for each success that it counts, a pod was seen that neither failed nor was cut short.
 */
export function podsBearOutSuccess({ job, pods, gonePods, disruption }: JobView): boolean {
  const isSound = (pod: Pod): boolean =>
    pod.status?.phase !== 'Failed' &&
    (!disruption || (disruption.pod !== pod.metadata.name && !disruptionOf(pod, gonePods.includes(pod))));
  const counted = Math.min(job?.status?.succeeded ?? 1, job?.spec.completions ?? Number.POSITIVE_INFINITY);
  return [...gonePods, ...pods].filter(isSound).length >= counted;
}
