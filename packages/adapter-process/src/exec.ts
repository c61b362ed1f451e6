import { resolve } from 'node:path';
import type { Json } from '@kubestep/base';
import { isMap } from '@kubestep/job-spec';
import { formatBytes, limits, type Plugin, type StepKind, type Syntax } from '@kubestep/workflow';
import { z } from 'zod';
import type { ProcessCheckpoint } from './process/attempt.ts';
import { clusterEnv } from './process/cluster-env.ts';
import { processKind } from './process/process-kind.ts';

const text = z.string().refine((value) => !value.includes('\0'), 'cannot hold a NUL character');

const schema = z
  .strictObject({
    script: text
      .optional()
      .describe(
        'A script, run by its `#!` line or else by `sh`. A shell gets `-e` and `pipefail`. Pass values through `env`.',
      ),
    command: z
      .array(text, { error: 'must be a list, such as [ls, -l]. For a line of shell, use "script".' })
      .min(1, 'must name a program')
      .refine(([program]) => program !== '', 'must name a program')
      .optional()
      .describe('The program and its arguments. No shell reads them.'),
    env: z
      .record(z.string().regex(/^[^=\0]+$/, 'is not a name that a variable can have'), text)
      .optional()
      .describe("Variables to add to the runner's own."),
    workingDir: text.min(1).optional().describe("The folder to start in. Unless given, the workflow's."),
    inputs: z
      .array(text.min(1), { error: 'must be a list of files and folders, such as [./chart]. For none, write [].' })
      .optional()
      .describe(
        "The files and folders that it reads, from the workflow's folder. Unless given, the git commit counts.",
      ),
  })
  .refine(({ script, command }) => script !== undefined || command !== undefined, 'needs "script" or "command"')
  .refine(({ script, command }) => script === undefined || command === undefined, {
    path: ['command'],
    error: 'cannot go with "script". Keep one of them',
  })
  .describe('Runs a process where the runner runs.');

/** The body of an `exec` step. */
export type ExecBody = z.input<typeof schema>;

type Config = z.output<typeof schema>;

const syntax: Syntax = {
  text: ([key, inner]) => inner !== undefined || key === 'script' || key === 'workingDir',
  literal: ([key]) =>
    key === 'script' ? 'Put the value in "env" and use it as "$NAME", so that it stays text.' : undefined,
  file: ([key]) => (key === 'inputs' ? 'input' : undefined),
  readsUnnamedFiles: (config) => isMap(config) && config.inputs === undefined,
  merge(defaults, step): Json {
    if (!isMap(defaults) || !isMap(step)) return step;
    const { script: _script, command: _command, ...common } = defaults;
    const env = isMap(defaults.env) && isMap(step.env) && { env: { ...defaults.env, ...step.env } };
    return { ...('script' in step || 'command' in step ? common : defaults), ...step, ...env };
  },
};

/**
 * The `exec` step: a script or command on the machine that runs the workflow. kubectl and Helm in it act on the run's
 * cluster, in the step's namespace.
 * The step fails with code `failed` on an exit code other than 0, and is `lost` if its runner dies.
 *
 * @example
 * ```ts
 * import { exec, loadWorkflow, local, runWorkflow } from 'kubestep';
 *
 * const workflow = await loadWorkflow('release.yaml');
 * runWorkflow(workflow, { plugins: [local(), exec()] }).subscribe(({ type }) => console.log(type));
 * ```
 */
export function exec(): Plugin {
  const kind: StepKind<Config, ProcessCheckpoint> = {
    schema,
    syntax,
    ...processKind<Config>(async ({ script = '', command, env, workingDir = '.' }, context, scratch) => ({
      program: command ? { argv: command } : { script },
      env: { ...process.env, ...(await clusterEnv(context, scratch.folder)), ...env },
      cwd: resolve(context.directory, workingDir),
      grace: 10_000,
      outputLimit: { bytes: limits.outputsBytes, words: formatBytes(limits.outputsBytes) },
    })),
  };
  return { name: 'exec', steps: { exec: kind } };
}
