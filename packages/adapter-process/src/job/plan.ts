import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Container, expandDollars, type JobConfig, outputVariable, secretVariable } from '@kubestep/job-spec';
import { formatBytes, limits } from '@kubestep/workflow';
import type { ProcessPlan, Scratch } from '../process/attempt.ts';
import { clusterEnv } from '../process/cluster-env.ts';
import type { ProcessContext } from '../process/process-kind.ts';
import { localJob } from './local-job.ts';
import { PodPaths } from './pod-paths.ts';

// A step that works here must not fail on a cluster, where a full termination message counts as cut off.
const commandOutputs = { bytes: 4095, words: '4095, as in a pod. A script can give more' };
const scriptOutputs = { bytes: limits.outputsBytes, words: formatBytes(limits.outputsBytes) };

export async function planJob(config: JobConfig, context: ProcessContext, scratch: Scratch): Promise<ProcessPlan> {
  const { job, container } = localJob(config, context);
  const mounts = Object.entries(config.files ?? {});
  const paths = new PodPaths(join(scratch.folder, 'files'), Object.keys(config.files ?? {}));
  for (const [mount, source] of mounts) await paths.write(mount, context.files(source));

  const variables = inherited(container, Boolean(config.from));
  variables.set(outputVariable, scratch.outputFile);
  for (const [key, text] of Object.entries(context.secrets)) variables.set(secretVariable(key), text);
  const expand = (text: string): string => expandDollars(paths.rewrite(text), variables);
  const env = new Map(Object.entries({ ...process.env, ...(await clusterEnv(context, scratch.folder)) }));
  for (const { name, value, valueFrom } of container.env ?? []) {
    const text = valueFrom ? process.env[name] : expand(value ?? '');
    if (text !== undefined) variables.set(name, text);
    env.set(name, text);
  }
  const argv = [...(container.command ?? []), ...(container.args ?? [])].map(expand);
  return {
    program: config.script === undefined ? { argv } : { script: paths.rewrite(config.script) },
    env: Object.fromEntries(env),
    cwd: workingFolder(container, paths, context.directory) ?? context.directory,
    grace: (job.spec.template.spec.terminationGracePeriodSeconds ?? 30) * 1000,
    outputLimit: config.script === undefined ? commandOutputs : scriptOutputs,
  };
}

/** Undefined for a folder that only the image has. */
export function workingFolder({ workingDir = '.' }: Container, paths: PodPaths, directory: string): string | undefined {
  const here = resolve(directory, workingDir);
  return paths.folder(workingDir) ?? (existsSync(here) ? here : undefined);
}

/** The runner's environment stands in for variables that the pod would get from the cluster. */
function inherited({ envFrom }: Container, borrowed: boolean): Map<string, string> {
  const entries = borrowed || envFrom?.length ? Object.entries(process.env) : [];
  return new Map(entries.map(([name, value = '']) => [name, value]));
}
