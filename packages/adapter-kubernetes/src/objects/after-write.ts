// What `apply` and `patch` wait for once they have written.

import { type Json, KubestepError } from '@kubestep/base';
import { isMap } from '@kubestep/job-spec';
import {
  apiVersionOf,
  type Cluster,
  type Condition,
  isStale,
  met,
  type ReadyRule,
  type Resource,
  unobserved,
} from '@kubestep/watch';
import type { StepContext } from '@kubestep/workflow';
import { missingPermissions } from '../access.ts';
import { awaitObjects } from './await-objects.ts';
import type { Intent } from './fenced-write.ts';
import { valueAt } from './field-paths.ts';
import { type ObjectTarget, permissionsToWait } from './permissions.ts';
import type { StoredObject } from './stored-object.ts';
import { isWorkload, keepsItsPods, liveName, waitsUnasked } from './workloads.ts';
import type { Announce } from './write.ts';
import { stillWritten, type WrittenObject } from './written-fields.ts';

export interface WaitKeys {
  wait?: boolean | string | string[] | undefined;
  readyRules?: ReadyRule[] | undefined;
}

type Context = StepContext<unknown>;

/** What a step waits for on an object to which it writes `body`. Undefined for no wait. */
export function conditionsFor({ wait }: WaitKeys, resource: Resource, body: Json | undefined): string[] | undefined {
  if (wait === undefined) return waitsUnasked(resource, body) ? ['ready'] : undefined;
  if (wait === false) return undefined;
  return wait === true || wait === null ? ['ready'] : [wait].flat();
}

/** A wait that the step asks for keeps the usual limit of any step. */
export const timeoutOfWrite = (config: Json): number | undefined =>
  isMap(config) && config.wait !== undefined ? undefined : 600_000;

const notToWait = 'With "wait: false" the step only writes.';

/** A Role that was made for the write alone must stop the step before a roll-out that nobody could follow. */
export async function requireRightsToWait(
  cluster: Cluster,
  targets: readonly ObjectTarget[],
  context: Context,
): Promise<void> {
  const wanted = targets.flatMap((target) => permissionsToWait(['ready'], target, context));
  const missing = await missingPermissions(cluster, wanted, context.run.namespace, context.signal);
  if (missing.length === 0) return;
  throw new KubestepError('cluster', 'nothing was written, since the step could not then wait for the roll-out', {
    details: [...missing, `"kubestep rbac" prints the Role that it needs. ${notToWait}`],
  });
}

/** Announces a write, with the workload that it rolls out. */
export function announcer(
  object: StoredObject,
  { wait }: WaitKeys,
  announce: Announce,
  { wasLive }: Pick<Context, 'wasLive'>,
): (intent: Intent) => Promise<void> {
  const isForReady = [wait ?? true].flat().some((word) => word === true || word === 'ready');
  return async ({ before, changesTemplate, statesTemplate }) => {
    if (changesTemplate && isForReady && keepsItsPods(object.resource) && valueAt(before, ['status', 'replicas'])) {
      throw new KubestepError('invalid', `${object.title} would keep its pods, and they would run the old template`, {
        details: [`Scale it to 0 in an earlier step, or use a Deployment. ${notToWait}`],
      });
    }
    // A release that is run again finds its own template in place, and its pods need the earlier steps as much as before.
    await announce(
      changesTemplate || (statesTemplate && wasLive) ? liveName(object.resource.kind, object.name) : undefined,
    );
  };
}

export interface Awaited extends ObjectTarget {
  written: WrittenObject | undefined;
}

export async function awaitWritten(
  cluster: Cluster,
  objects: readonly Awaited[],
  conditions: readonly string[],
  { wait, readyRules }: WaitKeys,
  context: Context,
): Promise<void> {
  // Until its controller has seen the write, a `jsonpath` or `cel` test would judge the roll-out before.
  const workloads = new Set(objects.flatMap(({ resource }) => (isWorkload(resource) ? resource.kind : [])));
  const seen: Condition = (object) => (object && workloads.has(object.kind) && isStale(object) ? unobserved : met(''));
  const written = objects.flatMap((object) => object.written ?? []);
  const kept = written.length === objects.length ? [stillWritten(written)] : [];
  const targets = objects.map(({ resource, namespace, name }) => ({
    resource: { apiVersion: apiVersionOf(resource), kind: resource.kind },
    namespace,
    name,
  }));
  try {
    await awaitObjects(cluster, targets, [...conditions, seen, ...kept], context, { readyRules });
  } catch (error) {
    if (wait !== undefined || !(error instanceof KubestepError) || error.code !== 'timeout') throw error;
    throw withAdvice(
      error,
      `A write to a workload's spec waits until it is ready, or until the step's "timeout". ${notToWait}`,
    );
  }
}

/** The error with one more line, and all else that it carries. */
export const withAdvice = (error: KubestepError, advice: string): KubestepError =>
  Object.assign(error, { details: [...error.details, advice] });
