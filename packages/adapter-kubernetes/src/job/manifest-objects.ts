// What a step's `manifest` says about places: where its Job belongs, and which other objects go with it.

import { companionsOf, type JobConfig, manifestBase } from '@kubestep/job-spec';
import type { BaseContext } from '@kubestep/workflow';
import { isKnown } from '../findings.ts';
import { type ManifestObject, manifestObjects } from '../objects/manifest.ts';

type Place = Pick<BaseContext, 'documents' | 'namespace'>;

/** As kubectl does, a Job for one namespace is refused in another, whose Secrets and Services it would get. */
export function namespaceConflict({ manifest }: JobConfig, context: Place): string | undefined {
  const named = manifest ? manifestBase(manifest, context).metadata.namespace : undefined;
  if (!isKnown(named) || !isKnown(context.namespace) || named === context.namespace) return undefined;
  return `the manifest's Job is for the namespace "${named}", but the step acts in "${context.namespace}". Give the step "namespace: ${named}", or take the namespace out of the manifest.`;
}

export const companionObjects = ({ manifest }: JobConfig, context: Place): ManifestObject[] =>
  manifest ? manifestObjects(companionsOf(manifest, context), context.namespace) : [];
