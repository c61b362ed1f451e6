// What a Job's own container wrote to $KUBESTEP_OUTPUT. Outputs that could not be read are unknown, and never empty.

import type { Outputs } from '@kubestep/base';
import { BadOutputs } from '@kubestep/job-spec';
import type { ContainerStatus, JobView, Pod, Termination } from '@kubestep/watch';
import type { JobCheckpoint } from './checkpoint.ts';
import { allPods, exitOf } from './judge.ts';
import type { JobAttempt } from './observer.ts';
import { isCutOff, type OutputSources, readOutputs, terminationMessageLimit, UnreadOutputs } from './outputs.ts';

/** `mistake`: they are unknown because of what the container wrote, and not because of what kubestep could see. */
export type Written = { outputs: Outputs } | { unknown: string; mistake?: BadOutputs };

export const whyUnseen = ({ podsVisible }: JobView): string => (podsVisible ? 'is gone' : 'may not be read');

const statusOf = (pod: Pod, { container }: JobCheckpoint): ContainerStatus | undefined =>
  pod.status?.containerStatuses?.find(({ name }) => name === container);

function lastExit(pod: Pod, checkpoint: JobCheckpoint): Termination | undefined {
  const { state, lastState } = statusOf(pod, checkpoint) ?? {};
  return state?.terminated ?? lastState?.terminated;
}

/** Those of the pods that succeeded. */
export async function outputsOfSuccess(view: JobView, attempt: JobAttempt): Promise<Written> {
  const { container } = attempt.checkpoint;
  if (container === undefined) return { outputs: {} };
  const pods = allPods(view).filter((pod) => exitOf(pod, container)?.exitCode === 0);
  const areAllSeen = pods.length >= Math.max(1, view.job?.status?.succeeded ?? 0);
  return areAllSeen ? readAll(pods, attempt) : { unknown: `its pod ${whyUnseen(view)}` };
}

/** Those of every pod, the latest last, of a Job that failed or was stopped. */
export async function outputsSoFar(view: JobView, attempt: JobAttempt): Promise<Written> {
  const { checkpoint } = attempt;
  if (checkpoint.container === undefined) return { outputs: {} };
  const pods = allPods(view);
  const { succeeded = 0, failed = 0 } = view.job?.status ?? {};
  if (!view.podsVisible || pods.length < (view.job ? succeeded + failed : 1)) {
    return { unknown: `its pod ${whyUnseen(view)}` };
  }
  const isEndUnseen = (pod: Pod): boolean =>
    statusOf(pod, checkpoint)?.state?.running !== undefined ||
    lastExit(pod, checkpoint)?.reason === 'ContainerStatusUnknown';
  if (pods.some(isEndUnseen)) return { unknown: 'the end of its container was not seen' };
  return readAll(pods, attempt);
}

async function readAll(pods: readonly Pod[], { checkpoint, observer }: JobAttempt): Promise<Written> {
  const read = async (pod: Pod): Promise<Outputs> => {
    const sources = outputSources(pod, checkpoint);
    const needsLog = sources.wrapped && isCutOff(sources);
    return readOutputs(needsLog ? { ...sources, logged: await observer.loggedOutputs(pod) } : sources);
  };
  try {
    const outputs: Outputs = Object.assign({}, ...(await Promise.all(pods.map(read))));
    const unknown = observer.logs.earlierSecrets?.whyWithheld(outputs);
    return unknown === undefined ? { outputs } : { unknown };
  } catch (error) {
    if (error instanceof BadOutputs) return { unknown: error.problem, mistake: error };
    if (error instanceof UnreadOutputs) return { unknown: error.message };
    throw error;
  }
}

export function outputSources(pod: Pod, checkpoint: JobCheckpoint): OutputSources {
  const { reason = '', message = '' } = lastExit(pod, checkpoint) ?? {};
  return {
    // The message of a container that never ran is the runtime's.
    message: ['StartError', 'ContainerCannotRun'].includes(reason) ? '' : message,
    messageLimit: terminationMessageLimit(pod.spec),
    wrapped: checkpoint.wrapped === true,
    logged: undefined,
  };
}
