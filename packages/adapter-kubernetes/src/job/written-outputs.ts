// What a Job's own container wrote to $KUBESTEP_OUTPUT. Outputs that could not be read are unknown, and never empty.

import type { Outputs } from '@kubestep/base';
import { BadOutputs, outputVariable, parseOutputs } from '@kubestep/job-spec';
import type { ContainerStatus, JobView, Pod, Termination } from '@kubestep/watch';
import type { JobCheckpoint } from './checkpoint.ts';
import { allPods, exitOf } from './judge.ts';
import type { JobAttempt } from './observer.ts';
import {
  isCutOff,
  type OutputSources,
  outputsOnlyPath,
  readOutputs,
  terminationMessageLimit,
  UnreadOutputs,
} from './outputs.ts';

/** `mistake`: they are unknown because of what the container wrote, and not because of what kubestep could see. */
export type Written = { outputs: Outputs } | { unknown: string; mistake?: BadOutputs };

export const whyUnseen = ({ podsVisible }: JobView): string => (podsVisible ? 'is gone' : 'may not be read');

const statusOf = ({ status }: Pod, container: string | undefined): ContainerStatus | undefined =>
  [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].find(
    ({ name }) => name === container,
  );

function lastExit(pod: Pod, container: string | undefined): Termination | undefined {
  const { state, lastState } = statusOf(pod, container) ?? {};
  return state?.terminated ?? lastState?.terminated;
}

/** The message of a container that never ran, or was lost, is the runtime's or the kubelet's. */
function terminationMessage(pod: Pod, container: string | undefined): string {
  const { reason = '', message = '' } = lastExit(pod, container) ?? {};
  return ['StartError', 'ContainerCannotRun', 'ContainerStatusUnknown'].includes(reason) ? '' : message;
}

/** A program's last words, such as a line of logfmt or JSON with a password in it, may well look like outputs. */
function mayBeLastWords(pod: Pod, container: string | undefined): boolean {
  const own = pod.spec.containers.find(({ name }) => name === container);
  const isForOutputs = own && 'terminationMessagePath' in own && own.terminationMessagePath === outputsOnlyPath;
  return !isForOutputs && lastExit(pod, container)?.exitCode !== 0 && terminationMessage(pod, container) !== '';
}

/** A container's termination message, unless that is the step's outputs. Many programs say there why they failed. */
export function otherMessage(pod: Pod, container: string, checkpoint: JobCheckpoint): string {
  const message = terminationMessage(pod, container);
  if (container !== checkpoint.container || mayBeLastWords(pod, container)) return message;
  if (isCutOff(outputSources(pod, checkpoint))) return '';
  try {
    parseOutputs(message);
    return '';
  } catch {
    return message;
  }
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
    statusOf(pod, checkpoint.container)?.state?.running !== undefined ||
    lastExit(pod, checkpoint.container)?.reason === 'ContainerStatusUnknown';
  if (pods.some(isEndUnseen)) return { unknown: 'the end of its container was not seen' };
  if (pods.some((pod) => mayBeLastWords(pod, checkpoint.container))) {
    return {
      unknown: `its termination message may be an error's text. A failed step keeps its outputs if its "script" or "command" names $${outputVariable}`,
    };
  }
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
  return {
    message: terminationMessage(pod, checkpoint.container),
    messageLimit: terminationMessageLimit(pod.spec),
    wrapped: checkpoint.wrapped === true,
    logged: undefined,
  };
}
