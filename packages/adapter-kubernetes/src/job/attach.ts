// Following or stopping a Job from its checkpoint alone, as a runner does after another has died.

import { KubestepError } from '@kubestep/base';
import { ApiError } from '@kubestep/watch';
import type { Ending, StepContext } from '@kubestep/workflow';
import { type Api, jobs } from '../api.ts';
import { listUnreleased } from './ahead.ts';
import type { JobCheckpoint } from './checkpoint.ts';
import { readEarlierSecrets } from './earlier-secrets.ts';
import { follow, stop } from './follow.ts';
import { abandonJob, findJob, identify } from './launch.ts';
import type { AttemptMemory } from './memory.ts';
import { type JobAttempt, observing } from './observer.ts';
import type { JobEnding } from './report.ts';

type Context = StepContext<JobCheckpoint>;

/** Being refused a look at a Job says nothing about the Job. */
export function outOfReach(error: unknown): never {
  if (!(error instanceof ApiError)) throw error;
  const details = [...error.details, 'Its Job may still be running. Run the same command again to carry on.'];
  throw Object.assign(new KubestepError('cluster', error.message, { details }), { mayStillRun: true });
}

export async function attachToJob(
  api: Api,
  stored: JobCheckpoint | undefined,
  context: Context,
  memory: AttemptMemory,
): Promise<Ending> {
  let checkpoint = stored && (await identified(api, stored, context));
  const mayBeHeld = checkpoint?.launch === 'held' && !checkpoint.removing;
  if (checkpoint && mayBeHeld && (await abandonJob(api, checkpoint))) {
    checkpoint = { ...checkpoint, launch: 'abandoned' };
    await context.checkpoint(checkpoint);
  }
  if (checkpoint && checkpoint.launch !== 'abandoned') return observingAgain(api, checkpoint, context, memory, follow);
  await removeUnstarted(api, checkpoint, context);
  throw Object.assign(new Error('its Job never started'), { code: 'not-started' });
}

export async function stopJob(
  api: Api,
  stored: JobCheckpoint | undefined,
  context: Context,
  memory: AttemptMemory,
): Promise<JobEnding | undefined> {
  if (!stored || stored.launch === 'abandoned') return void (await removeUnstarted(api, stored, context));
  return observingAgain(api, await identified(api, stored, context), context, memory, stop);
}

async function observingAgain<T>(
  api: Api,
  checkpoint: JobCheckpoint,
  context: Context,
  { logs, startedHere }: AttemptMemory,
  work: (attempt: JobAttempt) => Promise<T>,
): Promise<T> {
  if (checkpoint.hasSecret && !startedHere) logs.earlierSecrets ??= await readEarlierSecrets(api, checkpoint, context);
  return observing({ api, checkpoint, context }, { logs }, work);
}

/** With no checkpoint, or an abandoned one, no Job of the attempt was released, and no runner can release one any more. */
async function removeUnstarted(api: Api, abandoned: JobCheckpoint | undefined, context: Context): Promise<void> {
  const [own, ahead] = await Promise.all([findJob(api, context), listUnreleased(api, context)]);
  const found = [abandoned, ...[own, ...ahead].map((job) => job?.metadata)].filter((job) => job !== undefined);
  const uids = new Map(found.map(({ name, uid }) => [uid, name]));
  await Promise.all([...uids].map(([uid, name]) => api.delete(jobs, name, uid, 'Background')));
}

async function identified(api: Api, checkpoint: JobCheckpoint, context: Context): Promise<JobCheckpoint> {
  if (checkpoint.uid !== undefined) return checkpoint;
  const job = await findJob(api, context);
  if (!job) {
    const message = `the queued Job ${checkpoint.name} does not exist: it was never created, or it ran and was deleted`;
    throw Object.assign(new KubestepError('lost', message), { mayStillRun: true });
  }
  await context.checkpoint(identify(checkpoint, job));
  return identify(checkpoint, job);
}
