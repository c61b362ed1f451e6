import { didYouMean, KubestepError } from '@kubestep/base';
import { hoistOverrides } from './env.ts';
import type { Container, EnvVar, JobManifest, JobSpec } from './job-types.ts';
import { envList, isMap, type JsonMap, mergeLayers } from './merge.ts';
import type { JobConfig } from './schema.ts';
import { defaultBackoffLimit } from './server-defaults.ts';

const containerKeys = ['image', 'command', 'args', 'envFrom', 'resources', 'volumeMounts', 'workingDir'] as const;
const podKeys = ['serviceAccountName', 'volumes', 'imagePullSecrets'] as const;

export interface LayeredJob {
  job: JobManifest;
  /** The step's own container, inside `job`. Undefined for a base with several that the step leaves as they are. */
  container: Container | undefined;
}

/** The base, then the step with its defaults, then `jobSpec`. The caller puts `script` in. */
export function layerJob(config: JobConfig, base: JobManifest | undefined): LayeredJob {
  const own = pick(config, containerKeys);
  if (config.env) own.env = envList(config.env as JsonMap);
  const needsOne =
    Object.keys(own).length > 0 || [config.script, config.files, config.from].some((v) => v !== undefined);
  const name = ownContainerName(config, base, needsOne || config.doneOn === 'exit');
  const metadata = pick(config, ['labels', 'annotations']);
  const pod = { ...pick(config, podKeys), ...(name === undefined ? {} : { containers: [{ name, ...own }] }) };
  const layers = [
    (base ?? {}) as JsonMap,
    { metadata, spec: { template: { metadata, spec: pod } } },
    { spec: config.jobSpec ?? {} },
  ];
  const floor: JsonMap = { spec: { template: { spec: { restartPolicy: 'Never' } } } };
  const job = structuredClone(layers.reduce((under, over) => mergeLayers(under, over), floor)) as JobManifest;
  const containers = containersOf(job);
  if (containers.length === 0) throw new KubestepError('invalid', 'the Job has no container');
  settleRetries(job.spec, config);
  if (config.doneOn === 'exit' && !runsOnePod(job)) {
    throw new KubestepError(
      'invalid',
      '"doneOn: exit" needs a Job that runs one pod, once: backoffLimit 0, restartPolicy Never, and one completion',
    );
  }
  const container = containers.find((one) => one.name === name);
  if (base && container?.env && isEnvList(container.env)) {
    container.env = hoistOverrides(container.env, variablesOfStep(config, container.name));
  }
  return { job, container };
}

/** Anything else is left for the server to refuse. */
const isEnvList = (env: unknown): env is EnvVar[] => Array.isArray(env) && env.every(isMap);

/** The names of the variables that the step gives to its own container, in `env` or in `jobSpec`. */
export function variablesOfStep({ env, jobSpec }: JobConfig, container: string): string[] {
  const patched: unknown = (jobSpec as Partial<JobSpec> | undefined)?.template?.spec?.containers;
  const own = Array.isArray(patched) ? patched.find((one) => one?.name === container) : undefined;
  return [envList((env ?? []) as JsonMap), own?.env].filter(isEnvList).flatMap((list) => list.map(({ name }) => name));
}

/**
 * The work runs once unless a layer asks for more. OnFailure with a limit of 0 is the worst of both: the kubelet starts
 * the container again, and the Job's controller then kills it half way.
 */
function settleRetries(spec: JobSpec, { jobSpec }: JobConfig): void {
  // With a limit per index, the overall one must stay unset.
  if (spec.backoffLimitPerIndex !== undefined) return;
  const asksForRestarts = (jobSpec as Partial<JobSpec> | undefined)?.template?.spec?.restartPolicy === 'OnFailure';
  spec.backoffLimit ??= asksForRestarts ? defaultBackoffLimit : 0;
  const pod = spec.template.spec;
  if (spec.backoffLimit === 0 && pod.restartPolicy === 'OnFailure') pod.restartPolicy = 'Never';
}

/** Whether the Job can only ever run one pod, once. */
export function runsOnePod({ spec }: JobManifest): boolean {
  return (
    spec.backoffLimit === 0 &&
    (spec.completions ?? 1) === 1 &&
    (spec.parallelism ?? 1) === 1 &&
    spec.template.spec.restartPolicy === 'Never' &&
    !spec.podFailurePolicy?.rules?.some((rule) => rule.action === 'Ignore')
  );
}

function ownContainerName(config: JobConfig, base: JobManifest | undefined, required: boolean): string | undefined {
  // With no base and no image, `jobSpec` is where the containers are.
  const source = base ?? (config.image ? undefined : ({ spec: config.jobSpec } as unknown as JobManifest));
  const names = source ? containersOf(source).map((container) => container.name) : [];
  if (names.length === 0) return config.container ?? 'main';
  const name =
    config.container ?? source?.spec.template.metadata?.annotations?.['kubectl.kubernetes.io/default-container'];
  if (name !== undefined && !names.includes(name)) {
    throw new KubestepError(
      'invalid',
      `the base has no container "${name}", only ${names.join(', ')}.${didYouMean(name, names)}`,
    );
  }
  if (name !== undefined || names.length === 1) return name ?? names[0];
  if (!required) return undefined;
  throw new KubestepError(
    'invalid',
    `the base has several containers (${names.join(', ')}). Name the step's own with "container".`,
  );
}

function containersOf(job: JobManifest): Container[] {
  const containers: unknown = job.spec?.template?.spec?.containers ?? [];
  if (!Array.isArray(containers) || !containers.every(isMap)) {
    throw new KubestepError('invalid', "the Job's spec.template.spec.containers must be a list of containers");
  }
  return containers as Container[];
}

function pick(config: JobConfig, keys: readonly (keyof JobConfig)[]): JsonMap {
  return Object.fromEntries(
    keys.filter((key) => config[key] !== undefined).map((key) => [key, config[key]]),
  ) as JsonMap;
}
