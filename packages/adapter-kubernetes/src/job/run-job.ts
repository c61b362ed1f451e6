import { randomBytes } from 'node:crypto';
import { KubestepError } from '@kubestep/base';
import { type Cluster, fromAbortable } from '@kubestep/watch';
import type { Observable } from 'rxjs';
import { type Call, type JobEvent, type JobInput, type RunJobOptions, runToEnd } from './standalone-call.ts';

/** As the server does with `generateName`, so that a pod's name still fits in 63 characters. */
const longestPrefix = 47;

/**
 * Creates a Job when subscribed, and follows it as a `job` step does: its log, what it is waiting for, and last its
 * result, with what it wrote to the file `$KUBESTEP_OUTPUT`. No text in the Job is a template.
 *
 * It never starts the work twice unasked. `backoffLimit` is 0 unless the Job gives one. A second subscription follows
 * the same Job, and so does a second call with the same name and spec, for as long as that Job exists.
 * Unsubscribing only stops following: the Job goes on, and the cluster enforces its timeout.
 *
 * It errors with a `KubestepError` whose code is `failed` (the Job failed or could not start), `timeout`, `lost` (its
 * outcome cannot be known), `invalid` (the Job is malformed, or another has its name) or `cluster`. The error's
 * `outputs` are those that the Job had written, where they could be read.
 *
 * @example
 * ```ts
 * import { connect, runJob } from 'kubestep';
 *
 * const containers = [{ name: 'migrate', image: 'orders:2', command: ['npm', 'run', 'migrate'] }];
 * const job = { metadata: { name: 'migrate-2' }, spec: { template: { spec: { containers } } } };
 * runJob(connect(), job, { timeout: 600_000 }).subscribe({
 *   next: (event) => console.log(event.type === 'log' ? event.text : event),
 *   error: (error) => console.error(error.message),
 * });
 * ```
 */
export function runJob<T extends JobInput>(
  cluster: Cluster,
  job: T,
  options: RunJobOptions = {},
): Observable<JobEvent> {
  const key = randomBytes(8).toString('hex');
  const { name: given, generateName, namespace: wanted } = job?.metadata ?? {};
  const name = given || `${(generateName || 'job-').slice(0, longestPrefix)}${key.slice(0, 10)}`;
  const call: Call = { cluster, job, options, key, name, namespace: wanted || cluster.namespace };
  return fromAbortable<JobEvent>(async (signal, emit) => {
    const ending = await runToEnd(call, signal, emit);
    if ('error' in ending) throw withLastLines(ending.error);
    return { type: 'result', namespace: call.namespace, name, outputs: undefined, ...ending };
  });
}

/** Nothing stores the error of a call, so its details can hold what the container printed. */
function withLastLines(error: unknown): unknown {
  const { log = [] } = error as { log?: string[] };
  if (!(error instanceof KubestepError) || log.length === 0) return error;
  const details = [...error.details, 'Its last lines:', ...log.map((line) => `  ${line}`)];
  // A copy, since each subscription is given the same ending.
  return Object.assign(new KubestepError(error.code, error.message), error, { details });
}
