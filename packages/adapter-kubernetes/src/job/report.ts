// How a Job ended, put into the outputs or the error that the engine takes. The sentences are made here.

import { formatDuration, KubestepError, messageOf, type Outputs } from '@kubestep/base';
import { BadOutputs, explainScriptExit } from '@kubestep/job-spec';
import { explainJobFailure, failureCondition, isTerminal, type JobView, type Pod } from '@kubestep/watch';
import type { Ending } from '@kubestep/workflow';
import { type JobCheckpoint, stopTimeoutMs } from './checkpoint.ts';
import type { JobOutcome, RemovalReason } from './job-state.ts';
import { allPods, exitOf, type FinalJudgement, type LossCause, ranOutOfRestarts } from './judge.ts';
import type { JobAttempt } from './observer.ts';
import { isCutOff, type OutputSources, readOutputs, terminationMessageLimit } from './outputs.ts';

/** Undefined for a Job that was removed on request. */
export async function endingOf(outcome: JobOutcome, view: JobView, attempt: JobAttempt): Promise<Ending | undefined> {
  if (outcome.type === 'not-stopped') return { error: notStopped(view, attempt) };
  if (outcome.type === 'removed') {
    const error = errorOfRemoval(outcome.reason, view, attempt);
    return error && { error };
  }
  const { judgement } = outcome;
  if (judgement.state === 'lost') {
    return { error: lost(describeLoss(judgement.cause, view, attempt.checkpoint), view, attempt, !view.podsVisible) };
  }
  if (judgement.state === 'failed') return { error: failure(judgement, view, attempt) };
  try {
    return { outputs: await outputsOf(view, attempt) };
  } catch (error) {
    if (error instanceof BadOutputs) return { error };
    throw error;
  }
}

/** A success of which no line has been read yet, and whose outputs are all in its pods' statuses. */
export function isKnownWithoutLog(outcome: JobOutcome, view: JobView, { checkpoint, observer }: JobAttempt): boolean {
  const hasSucceeded = 'judgement' in outcome && outcome.judgement.state === 'succeeded';
  const isUnread = observer.logs.positions().size === 0;
  return hasSucceeded && isUnread && !allPods(view).some((pod) => isCutOff(outputSources(pod, checkpoint)));
}

export function errorOfRemoval(reason: RemovalReason, view: JobView, attempt: JobAttempt): KubestepError | undefined {
  if (reason.type !== 'could-restart') return reason.type === 'error' ? reason.error : undefined;
  const loss = describeLoss(reason.cause, view, attempt.checkpoint);
  return lost(`${loss}. It was deleted, so that it cannot start again.`, view, attempt, false);
}

function describeLoss(cause: LossCause, view: JobView, { name, container }: JobCheckpoint): string {
  const own = container === undefined ? 'its container' : `container "${container}"`;
  const sentences: Record<LossCause, string> = {
    'second-pod': `Job ${name} was made to start a second pod, so its work may have run twice`,
    suspended: `Job ${name} was suspended by someone else after it had started`,
    deleted: `Job ${name} was deleted before its outcome was known`,
    'exit-unseen': `Job ${name} failed and its pod is gone, so how ${own} ended is unknown`,
    'restart-unseen': `Job ${name} used up its restarts and its pod is gone, so how the last try ended is unknown`,
    'complete-after-disruption': `Job ${name} is Complete, but ${view.disruption?.message}, so its exit code proves nothing`,
    'zero-exit-while-stopping': `${own} exited 0 while it was being stopped, so it may or may not have finished its work`,
  };
  return sentences[cause];
}

function failure(
  { by }: FinalJudgement & { state: 'succeeded' | 'failed' },
  view: JobView,
  attempt: JobAttempt,
): Error {
  const { job } = view;
  const { message, exitCode, pod, disrupted } = explainJobFailure(view, attempt.checkpoint.container);
  const wasLate = by === 'conditions' && job && failureCondition(job)?.reason === 'DeadlineExceeded';
  const wasCutShort = job && ranOutOfRestarts(job) && (exitCode === 137 || exitCode === 143);
  const why = wasCutShort ? ': its Job had used up its restarts, and Kubernetes stops the last one as it begins' : '';
  const advice = attempt.checkpoint.wrapped ? explainScriptExit(exitCode) : [];
  const details = [...advice, ...whereAndLastLines(view, attempt, pod)];
  const error = new KubestepError(wasLate ? 'timeout' : 'failed', message + why, { exitCode, details });
  return Object.assign(error, disrupted && { disrupted });
}

function lost(message: string, view: JobView, attempt: JobAttempt, mayStillRun: boolean): KubestepError {
  const error = new KubestepError('lost', message, { details: whereAndLastLines(view, attempt, undefined) });
  // Deleting a Job, or failing it, also takes its pods away. That is no accident to try again after.
  const { job, deleted, disruption } = view;
  const wasMeant = deleted || job?.metadata.deletionTimestamp || (job && ranOutOfRestarts(job));
  return Object.assign(error, { mayStillRun }, disruption && !wasMeant && { disrupted: true });
}

function notStopped(view: JobView, attempt: JobAttempt): KubestepError {
  const pods = view.pods.filter((pod) => !isTerminal(pod)).map(({ metadata }) => metadata.name);
  const what = pods.length > 0 ? `pod ${pods.join(', ')}` : `Job ${attempt.checkpoint.name}`;
  const cause = view.disruption ? `${view.disruption.message}, and ` : '';
  const limit = formatDuration(stopTimeoutMs(attempt.checkpoint));
  return lost(
    `${cause}${what} has not stopped after ${limit}, which is 60s past its grace period`,
    view,
    attempt,
    true,
  );
}

function whereAndLastLines(
  view: JobView,
  { checkpoint: { name: jobName, container }, context, observer }: JobAttempt,
  podName: string | undefined,
): string[] {
  const pod = allPods(view).findLast(({ metadata }) => metadata.name === (podName ?? metadata.name));
  const where = `Job ${context.namespace}/${jobName}${pod ? `, pod ${pod.metadata.name}` : ''}.`;
  const statuses = [...(pod?.status?.initContainerStatuses ?? []), ...(pod?.status?.containerStatuses ?? [])];
  const failed = statuses
    .filter(({ state, lastState }) => (state?.terminated ?? lastState?.terminated)?.exitCode)
    .map(({ name }) => name);
  const blamed = failed.includes(container ?? '') ? container : (failed[0] ?? container);
  const lines = pod && blamed ? observer.logs.lastLines(pod.metadata.name, blamed) : [];
  return lines.length > 0 ? [`${where} Its last lines:`, ...lines.map((line) => `  ${line}`)] : [where];
}

async function outputsOf(view: JobView, attempt: JobAttempt): Promise<Outputs> {
  const { checkpoint, context, observer } = attempt;
  const pods = allPods(view).filter((pod) => exitOf(pod, checkpoint.container)?.exitCode === 0);
  if (pods.length === 0 && checkpoint.container !== undefined) {
    context.warn(`its outputs are unknown, because its pod ${view.podsVisible ? 'is gone' : 'may not be read'}`);
  }
  try {
    const outputs = Object.assign({}, ...(await Promise.all(pods.map((pod) => outputsOfPod(pod, attempt)))));
    return observer.logs.earlierSecrets?.inOutputs(outputs) ?? outputs;
  } catch (error) {
    if (checkpoint.ownsCommand || !(error instanceof BadOutputs)) throw error;
    // A Job written for other uses may keep any text in its termination message.
    context.warn(`it has no outputs: ${messageOf(error)}`);
    return {};
  }
}

function outputSources(pod: Pod, checkpoint: JobCheckpoint): OutputSources {
  return {
    message: exitOf(pod, checkpoint.container)?.message ?? '',
    messageLimit: terminationMessageLimit(pod.spec),
    wrapped: checkpoint.wrapped === true,
    logged: undefined,
  };
}

async function outputsOfPod(pod: Pod, { checkpoint, observer }: JobAttempt): Promise<Outputs> {
  const sources = outputSources(pod, checkpoint);
  const needsLog = sources.wrapped && isCutOff(sources);
  return readOutputs(needsLog ? { ...sources, logged: await observer.loggedOutputs(pod) } : sources);
}
