#!/usr/bin/env node
import { exitCodeOf, KubestepError } from '@kubestep/errors';
import { Command, CommanderError } from 'commander';

declare const KUBESTEP_VERSION: string;

/** Each is `commands/NAME.command.ts`, which is loaded only when it is used. */
const commands: Record<string, string> = {
  run: 'Run a workflow, or carry on its unfinished run',
  validate: 'Check workflow files, with no cluster',
  plan: 'Show what a run would do, and check it against the server',
  status: 'Show or wait for the result of a run or a once step',
  history: 'List the runs of a workflow',
  cancel: 'Cancel the run under way',
  resolve: 'Say how a lost step ended',
  wait: 'Wait for a condition, as kubectl wait does',
  'k8s-wait-for': 'Wait for Jobs, pods or a Service, as k8s-wait-for does',
  watch: 'Print changes to objects, one JSON object a line',
  init: 'Write a starter workflow',
  rbac: 'Print the least Role that a workflow needs',
  graph: 'Print the steps as a Mermaid graph',
  manifest: 'Print a Job that runs a workflow inside the cluster',
  schema: 'Print the JSON Schema of workflow files',
};

const program = new Command('kubestep').version(KUBESTEP_VERSION).enablePositionalOptions().exitOverride();
const wanted = process.argv.slice(2).find((word) => Object.hasOwn(commands, word));
for (const [name, summary] of Object.entries(commands)) {
  const command = program.command(name).description(summary);
  if (name === wanted) (await import(`./commands/${name}.command.ts`)).define(command);
}

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : exitCodeOf('invalid');
  } else if (error instanceof KubestepError) {
    process.stderr.write(`${[error.message, ...error.details.map((line) => `  ${line}`)].join('\n')}\n`);
    process.exitCode = exitCodeOf(error.code);
  } else {
    throw error;
  }
}
