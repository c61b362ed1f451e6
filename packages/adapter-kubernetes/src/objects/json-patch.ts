// JSON patches between two states of an object. Unlike a resourceVersion, their tests can leave the status out.

import { isDeepStrictEqual } from 'node:util';
import type { Json } from '@kubestep/base';
import { isMap, type JsonMap } from '@kubestep/job-spec';
import type { KubeObject } from '@kubestep/watch';
import { fenceManager, managedFieldsOf } from './managed-fields.ts';

const writtenMetadata = ['uid', 'generation', 'labels', 'annotations', 'finalizers', 'ownerReferences'];

/** The object without its status, and without the metadata that a write to the status changes. */
export function contentOf(object: KubeObject): JsonMap & { metadata: JsonMap } {
  const { apiVersion: _, kind: __, status: ___, metadata, ...rest } = object;
  const kept = Object.entries(metadata).filter(([key]) => writtenMetadata.includes(key));
  return { ...(rest as JsonMap), metadata: Object.fromEntries(kept) };
}

const fenceOf = (object: KubeObject): unknown =>
  managedFieldsOf(object).find(({ manager }) => manager === fenceManager)?.fieldsV1;

/** True if nobody has written to the object between two reads, its status aside. */
export const hasSameContent = (a: KubeObject | undefined, b: KubeObject | undefined): boolean =>
  isDeepStrictEqual(a && [contentOf(a), fenceOf(a)], b && [contentOf(b), fenceOf(b)]);

const pointerTo = (parent: string, key: string): string =>
  `${parent}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;

/** Operations that fail unless the object still has this content. To the server, an absent field equals null. */
export function testsOf(object: KubeObject): JsonMap[] {
  const { metadata, ...rest } = contentOf(object);
  return [
    ...writtenMetadata.map((key) => ({ op: 'test', path: `/metadata/${key}`, value: metadata[key] ?? null })),
    // A generation stands for the spec.
    ...Object.entries(rest)
      .filter(([key]) => key !== 'spec' || metadata.generation === undefined)
      .map(([key, value]) => ({ op: 'test', path: pointerTo('', key), value })),
  ];
}

function differences(from: Json | undefined, to: Json | undefined, path: string): JsonMap[] {
  if (isDeepStrictEqual(from, to)) return [];
  if (to === undefined) return [{ op: 'remove', path }];
  if (!isMap(from) || !isMap(to)) return [{ op: 'add', path, value: to }];
  const keys = new Set([...Object.keys(from), ...Object.keys(to)]);
  return [...keys].flatMap((key) => differences(from[key], to[key], pointerTo(path, key)));
}

/** Turns `before` into `after`, and fails on an object whose content is no longer that of `before`. */
export function patchBetween(before: KubeObject, after: KubeObject): JsonMap[] {
  const changes = differences(contentOf(before), contentOf(after), '');
  return [...testsOf(before), ...changes.filter(({ path }) => path !== '/metadata/generation')];
}
