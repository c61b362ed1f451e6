// A borrowed pod has none of the app's labels, so what the app reads from them through the downward API would be empty.

import { type DownwardApi, type EnvVar, escapeDollars, type JobSpec, type Metadata } from '@kubestep/job-spec';

const oneMark = /^metadata\.(labels|annotations)\['(.*)'\]$/;

/** What the app's pods get for this field, if it is one that the borrowed pod lacks. */
function valueInApp(fieldPath: string, app: Metadata, own: Metadata): string | undefined {
  if (fieldPath === 'metadata.labels') {
    const labels = Object.entries(app.labels ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
    return labels.map(([key, value]) => `${key}=${JSON.stringify(value)}`).join('\n');
  }
  const [, map, key = ''] = oneMark.exec(fieldPath) ?? [];
  if (map !== 'labels' && map !== 'annotations') return undefined;
  return own[map]?.[key] === undefined ? app[map]?.[key] : undefined;
}

/** Makes the template read what the `app`'s pods read. A volume has no literal, so it reads an annotation instead. */
export function keepAppMetadata(template: JobSpec['template'] & { metadata: Metadata }, app: Metadata): void {
  const { metadata, spec } = template;
  const literal = (variable: EnvVar): EnvVar => {
    const value = valueInApp(variable.valueFrom?.fieldRef?.fieldPath ?? '', app, metadata);
    return value === undefined ? variable : { name: variable.name, value: escapeDollars(value) };
  };
  for (const container of [...spec.containers, ...(spec.initContainers ?? [])]) {
    if (container.env) container.env = container.env.map(literal);
  }
  const items = (spec.volumes ?? [])
    .flatMap((volume): { downwardAPI?: DownwardApi }[] => [volume, ...(volume.projected?.sources ?? [])])
    .flatMap(({ downwardAPI }) => downwardAPI?.items ?? []);
  for (const [index, { fieldRef }] of items.entries()) {
    const value = fieldRef && valueInApp(fieldRef.fieldPath, app, metadata);
    if (!fieldRef || value === undefined) continue;
    const key = `kubestep/app-metadata-${index}`;
    metadata.annotations = { ...metadata.annotations, [key]: value };
    fieldRef.fieldPath = `metadata.annotations['${key}']`;
  }
}

const replicaLabel = /^metadata\.labels\['(statefulset|apps)\.kubernetes\.io\/.*'\]$/;

/** The variables that say which replica of a StatefulSet a pod is. A Job's pod is none of them. */
export const variablesOfReplica = (env: readonly EnvVar[]): string[] =>
  env
    .filter((variable) => variable === env.findLast(({ name }) => name === variable.name))
    .filter(({ valueFrom }) => replicaLabel.test(valueFrom?.fieldRef?.fieldPath ?? ''))
    .map(({ name }) => name);
