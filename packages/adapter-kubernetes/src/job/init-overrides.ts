// An init container that `from` takes prepares the step's work, so it must prepare it for the same image and database.

import { isDeepStrictEqual } from 'node:util';
import {
  type Container,
  type EnvVar,
  hoistOverrides,
  type JobConfig,
  type JobSpec,
  mergeEnv,
  referencesIn,
  secretVariable,
  variablesOfStep,
} from '@kubestep/job-spec';

export interface MissedOverride {
  container: string;
  variable: string;
}

const variableOf = ({ env }: Partial<Container>, wanted: string): EnvVar | undefined =>
  Array.isArray(env) ? env.findLast((variable) => variable?.name === wanted) : undefined;

/** Any other reference might mean something else in another container, or nothing. */
const standsAlone = ({ value }: EnvVar): boolean =>
  referencesIn(String(value ?? '')).every((name) => name.startsWith(secretVariable('')));

/**
 * Gives `init` what the step has changed from `app` to `own`, where it had the same as `app` and `jobSpec` does not say
 * otherwise. Gives back the overrides that it cannot take.
 */
export function passOverrides(init: Container, app: Container, own: Container, config: JobConfig): MissedOverride[] {
  const patches = (config.jobSpec as Partial<JobSpec> | undefined)?.template?.spec?.initContainers;
  const patch: Partial<Container> = [patches].flat().find((one) => one?.name === init.name) ?? {};
  if (own.image && !patch.image && init.image === app.image) init.image = own.image;
  const takesSources = Boolean(init.envFrom?.length);
  if (takesSources && Array.isArray(config.envFrom)) init.envFrom = [...(init.envFrom ?? []), ...config.envFrom];

  const overrides = [...new Set(variablesOfStep(config, own.name))]
    .filter((name) => !variableOf(patch, name) && (takesSources || variableOf(init, name)))
    .flatMap((name) => variableOf(own, name) ?? [])
    .filter((override) => !isDeepStrictEqual(override, variableOf(init, override.name)));
  const passed = overrides.filter((override) => {
    const had = variableOf(init, override.name);
    return standsAlone(override) && (!had || isDeepStrictEqual(had, variableOf(app, override.name)));
  });
  const names = passed.map(({ name }) => name);
  if (passed.length > 0) init.env = hoistOverrides(mergeEnv(init.env ?? [], structuredClone(passed)), names);
  return overrides.flatMap(({ name }) => (names.includes(name) ? [] : { container: init.name, variable: name }));
}
