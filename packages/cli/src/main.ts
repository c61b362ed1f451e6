import { exitCodeOf, KubestepError, messageOf } from '@kubestep/base';
import { Command, CommanderError } from 'commander';
import { adviceOn, readCommandLine } from './command-line.ts';
import { loadCommand } from './commands/load.ts';
import { commandGroups } from './commands/table.ts';
import { printable } from './output/printable.ts';
import { programName } from './output/program-name.ts';

declare const KUBESTEP_VERSION: string;

const exitCodes = `
Exit codes:
  0 success   1 failed   2 invalid   3 timeout   4 lost   5 cluster   6 locked   7 waiting for a person`;

const complain = (text: string): void => void process.stderr.write(`${printable(text)}\n`);

/** The value in an unknown `--flag=value` may be a secret, and would spoil the suggestion. */
function refuseFlagsByName(command: Command): void {
  const inner = command as Command & { unknownOption(flag: string): void };
  const refuse = inner.unknownOption.bind(inner);
  inner.unknownOption = (flag) => refuse(flag.replace(/=.*/s, ''));
  command.commands.forEach(refuseFlagsByName);
}

async function dispatch(name: string | undefined, words: string[]): Promise<void> {
  const program = new Command(programName)
    .description('Crash-safe pipelines of Kubernetes Jobs')
    .version(KUBESTEP_VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      outputError: (text) => {
        const complaint = text.replace(/^error: /, '');
        complain(`${complaint}  ${adviceOn(complaint, name, words)}See "${programName} ${name} --help".`);
      },
    });
  if (name === undefined) {
    for (const [group, entries] of Object.entries(commandGroups)) {
      for (const [other, { summary, example }] of Object.entries(entries)) {
        program.command(other).helpGroup(`${group}:`).description(`${summary}\n$ ${programName} ${example}`);
      }
    }
    program.configureHelp({ helpWidth: 120 }).helpCommand(false).addHelpText('after', exitCodes);
  } else {
    refuseFlagsByName(await loadCommand(program, name));
  }
  await program.parseAsync(words, { from: 'user' });
}

/** Prints the error and gives the exit code. */
function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : exitCodeOf('invalid');
  if (error instanceof KubestepError) {
    const log = error.log?.length ? ['Its last lines:', ...error.log.map((line) => `  ${line}`)] : [];
    complain([error.message, ...[...error.details, ...log].map((text) => text.replace(/^/gm, '  '))].join('\n'));
    return exitCodeOf(error.code);
  }
  const trace = error instanceof Error && error.stack ? error.stack : messageOf(error);
  complain(`kubestep ${KUBESTEP_VERSION} stopped on an unexpected error, from a bug in it or in a plugin:\n${trace}`);
  return exitCodeOf('failed');
}

const flushed = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((resolve) => stream.write('', resolve));

async function main(): Promise<void> {
  let isRun = false;
  let unwritten: Error | undefined;
  process.on('uncaughtException', (error) => {
    const code = explain(error);
    if (isRun) complain('If a run was under way, the same command carries it on.');
    process.exit(code);
  });
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') unwritten ??= error;
  });
  try {
    const line = readCommandLine(process.argv.slice(2));
    isRun = line.command === 'run' || line.command === 'job';
    await new Promise((resolve, reject) => {
      // Node would otherwise exit 0 on a promise that nothing is left to settle.
      process.once('beforeExit', () => reject(new Error('the command waits for something that can never happen')));
      dispatch(line.command, line.words).then(resolve, reject);
    });
  } catch (error) {
    process.exitCode = explain(error);
  }

  // A reader that has stalled must not make the process deaf to Ctrl-C.
  for (const signal of ['SIGINT', 'SIGTERM']) process.removeAllListeners(signal);
  await flushed(process.stdout);
  if (unwritten) {
    complain(`cannot write the output: ${unwritten.message}`);
    // The exit code of `run` is about the run alone.
    if (!isRun) process.exitCode ||= exitCodeOf('failed');
  }
  await flushed(process.stderr);
  // A plugin may have left a timer or a socket behind.
  process.exit();
}

void main();
