import { type Json, KubestepError } from '@kubestep/base';
import { isMap, type JsonMap, objectsIn } from '@kubestep/job-spec';

/** One object of a manifest, ready to send. */
export interface ManifestObject {
  type: { apiVersion: string; kind: string };
  name: string;
  namespace: string;
  body: JsonMap;
}

/** A manifest saved from a cluster holds these, and the server would refuse it for them. */
const serverFields = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink'];

/** The objects in `documents`. One that names no namespace is in `defaultNamespace`. */
export function manifestObjects(documents: readonly Json[], defaultNamespace: string): ManifestObject[] {
  return objectsIn(documents).map(({ status: _status, ...object }, position) => {
    const { apiVersion, kind } = object;
    const metadata = Object.fromEntries(
      Object.entries(isMap(object.metadata) ? object.metadata : {}).filter(([key]) => !serverFields.includes(key)),
    );
    const { name } = metadata;
    const namespace = metadata.namespace || defaultNamespace;
    if (!isText(apiVersion) || !isText(kind) || !isText(name) || typeof namespace !== 'string') {
      const hint = metadata.generateName ? '. "generateName" would make another object each time.' : '';
      throw new KubestepError(
        'invalid',
        `object ${position + 1} of the manifest needs apiVersion, kind and metadata.name${hint}`,
      );
    }
    return { type: { apiVersion, kind }, name, namespace, body: { ...object, metadata } };
  });
}

/** The server records an apply as the owner of `stringData`, which it never stores. A key dropped there would stay. */
export function withPlainData({ type, body }: ManifestObject): JsonMap {
  const { stringData, data = {}, ...rest } = body;
  if (type.apiVersion !== 'v1' || type.kind !== 'Secret' || !isMap(stringData) || !isMap(data ?? {})) return body;
  const encoded = Object.entries(stringData).map(([key, text]) => [
    key,
    typeof text === 'string' ? Buffer.from(text).toString('base64') : (text ?? ''),
  ]);
  return { ...rest, data: { ...(data as JsonMap), ...Object.fromEntries(encoded) } };
}

const isText = (value: Json | undefined): value is string => typeof value === 'string' && value !== '';

export const isDefinition = ({ type }: ManifestObject): boolean => type.kind === 'CustomResourceDefinition';
