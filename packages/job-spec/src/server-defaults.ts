// A Job that was saved from a cluster holds what the server filled in, which nobody asked for.

import { isMap, type JsonMap } from './merge.ts';

export const defaultBackoffLimit = 6;

/** Those that change how often the work runs. The server's other defaults are the same for the step's Job. */
const serverDefaults: JsonMap = { backoffLimit: defaultBackoffLimit, podReplacementPolicy: 'TerminatingOrFailed' };

const mapAt = (value: unknown, ...path: string[]): JsonMap => {
  const found = path.reduce((outer, key) => (isMap(outer) ? outer[key] : undefined), value);
  return isMap(found) ? found : {};
};

/** People trim a saved file, each in another way, so any trace of the server counts. */
function wasSaved({ metadata, spec }: JsonMap): boolean {
  const { uid, resourceVersion, generation, creationTimestamp, managedFields } = mapAt(metadata);
  const { completionMode, manualSelector, selector } = mapAt(spec);
  const { schedulerName } = mapAt(spec, 'template', 'spec');
  return (
    [uid, resourceVersion, generation, creationTimestamp, managedFields].some(Boolean) ||
    (selector !== undefined && manualSelector !== true) ||
    completionMode === 'NonIndexed' ||
    schedulerName === 'default-scheduler'
  );
}

/** The spec that its author gave to `kubectl apply`, where the saved Job still tells. */
function appliedSpec(job: JsonMap): JsonMap {
  const applied = mapAt(job, 'metadata', 'annotations')['kubectl.kubernetes.io/last-applied-configuration'];
  try {
    return mapAt(JSON.parse(String(applied)), 'spec');
  } catch {
    return {};
  }
}

export function withoutServerDefaults(job: JsonMap, spec: JsonMap): JsonMap {
  if (!wasSaved(job)) return spec;
  const applied = appliedSpec(job);
  return Object.fromEntries(
    Object.entries(spec).filter(([key, value]) => value !== serverDefaults[key] || value === applied[key]),
  );
}
