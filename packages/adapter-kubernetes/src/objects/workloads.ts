// Which objects keep pods running, and what a write to one means for them. Everything here is pure.

import { isDeepStrictEqual } from 'node:util';
import type { Json } from '@kubestep/base';
import { isMap } from '@kubestep/job-spec';
import type { KubeObject, Resource } from '@kubestep/watch';
import { isKnown } from '../findings.ts';
import { valueAt } from './field-paths.ts';

type Kind = Pick<Resource, 'group' | 'plural'>;

/** A new template reaches only the pods that these make later, and nothing marks which template a pod has. */
const keepTheirPods = ['replicasets.apps', 'replicationcontrollers.'];
const workloads = [
  'deployments.apps',
  'statefulsets.apps',
  'daemonsets.apps',
  'rollouts.argoproj.io',
  ...keepTheirPods,
];

export const isWorkload = ({ plural, group }: Kind): boolean => workloads.includes(`${plural}.${group}`);

export const keepsItsPods = ({ plural, group }: Kind): boolean => keepTheirPods.includes(`${plural}.${group}`);

/** `body` is a manifest or a patch. One that only the run will know may write anything. */
export function mayWrite(body: Json | undefined, path: readonly string[]): boolean {
  if (Array.isArray(body)) {
    const overlaps = (pointer: Json | undefined): boolean =>
      !isKnown(pointer) ||
      pointer
        .split('/')
        .slice(1, path.length + 1)
        .every((part, at) => part === path[at]);
    return body.some(
      (one) => !isMap(one) || (one.op !== 'test' && (overlaps(one.path) || (one.op === 'move' && overlaps(one.from)))),
    );
  }
  const [key, ...rest] = path;
  if (!isMap(body) || key === undefined) return body !== undefined;
  return mayWrite(body[key], rest);
}

function pauses(body: Json | undefined): boolean {
  if (!Array.isArray(body)) return valueAt(body, ['spec', 'paused']) === true;
  return body.some((one) => isMap(one) && one.op !== 'test' && one.path === '/spec/paused' && one.value === true);
}

/**
 * True if a step that says nothing of `wait` waits for `ready`. That goes by what the write says, and not by what it
 * changes: when it is made again after a failure it changes nothing, and the roll-out is as broken as before.
 */
export const waitsUnasked = (kind: Kind, body: Json | undefined): boolean =>
  isWorkload(kind) && mayWrite(body, ['spec']) && !pauses(body);

/** Where a workload, a Job or a CronJob has it. The custom kinds that run pods follow them. */
const templatePaths = [
  ['spec', 'template'],
  ['spec', 'jobTemplate', 'spec', 'template'],
];

export function podTemplateOf(object: unknown): Json | undefined {
  const templates = templatePaths.map((path) => valueAt(object, path));
  return templates.find((template) => valueAt(template, ['spec', 'containers']) !== undefined);
}

export const mayWriteTemplate = (body: Json | undefined): boolean => templatePaths.some((path) => mayWrite(body, path));

export const changesTemplate = (before: KubeObject | undefined, after: unknown): boolean =>
  podTemplateOf(after) !== undefined && !isDeepStrictEqual(podTemplateOf(before), podTemplateOf(after));

/** As a user would name it, such as `deployment/orders`. */
export const liveName = (kind: string, name: string): string => `${kind.toLowerCase()}/${name}`;
