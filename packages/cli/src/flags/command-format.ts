// Commands for the user to copy, which must reach the same cluster and namespace as the one that prints them.
import { shellWord } from '@kubestep/base';
import { type CommandFormat, commandLine } from '@kubestep/engine';
import type { Advice, SecretParam } from '@kubestep/workflow';
import type { Hint } from '../output/hint.ts';
import { programName } from '../output/program-name.ts';
import type { ClusterFlags } from './cluster.ts';
import type { WorkflowFlags } from './workflow.ts';

export interface CommandAtHand {
  flags: ClusterFlags & WorkflowFlags & { runId?: string | undefined; reuseParams?: boolean | undefined };
  /** What the workflow says of itself. */
  workflow: { name: string; namespace?: string | undefined; context?: string | undefined };
  /** The workflow file as it was given, if one was. */
  file?: string | undefined;
  /** For `run` and `plan`, which can be given again. */
  secretParams?: readonly SecretParam[] | undefined;
  /** Only the file can load the plugins that know how to stop their steps. */
  hasPlugins?: boolean | undefined;
}

const option = (flag: string, value: string | undefined): string[] =>
  value === undefined ? [] : [flag, shellWord(value)];

/** A name that starts with a dash would be taken for a flag. */
const fileWord = (file: string): string => shellWord(file.replace(/^-/, './-'));

/** The value of a secret is not printed. The shell takes it from a variable, and stops if that is not set. */
function setWords(pair: string, secrets: readonly SecretParam[]): string[] {
  const secret = secrets.find(({ name }) => pair.startsWith(`${name}=`));
  if (!secret) return option('--set', pair);
  const variable = /^[A-Za-z_]\w*$/.test(secret.env ?? '')
    ? secret.env
    : secret.name.toUpperCase().replace(/\W|^(?=\d)/g, '_');
  return ['--set', `"${secret.name}=\${${variable}:?}"`];
}

export function commandFormat({ flags, workflow, file, secretParams, hasPlugins }: CommandAtHand): CommandFormat {
  const { local, kubeconfig, set = [], values = [], runId } = flags;
  const placeWords = (namespace: string | undefined, context: string | undefined): string[] =>
    local
      ? ['--local', ...option('-n', flags.namespace)]
      : [...option('-n', namespace), ...option('--context', context), ...option('--kubeconfig', kubeconfig)];
  const params = [
    ...(flags.reuseParams ? ['--reuse-params'] : []),
    ...values.flatMap((path) => option('--values', path)),
    ...set.flatMap((pair) => setWords(pair, secretParams ?? [])),
    ...option('--name', flags.name),
  ];
  const run = file !== undefined && secretParams ? { words: [fileWord(file), ...params], runId } : undefined;
  return (command) => {
    if (command.verb === 'run' && !command.stored && run) {
      return commandLine(command, { program: programName, place: placeWords(flags.namespace, flags.context), run });
    }
    // Local runs are stored beside the file, so only the file finds them from any folder.
    const needsFile =
      file !== undefined && command.workflow === workflow.name && (local || (hasPlugins && command.verb === 'cancel'));
    const byFile = needsFile
      ? [fileWord(file), ...option('--name', params.length > 0 || !run ? workflow.name : undefined)]
      : undefined;
    const place = placeWords(flags.namespace ?? workflow.namespace, flags.context ?? workflow.context);
    const isOwn =
      command.verb === 'run' && command.stored && file !== undefined && !run && command.workflow === workflow.name;
    const given = isOwn && command.stored ? { ...command, stored: { ...command.stored, file } } : command;
    return commandLine(given, { program: programName, place, workflowWords: () => byFile });
  };
}

export const hintsOf = (advice: readonly Advice[] | undefined, format: CommandFormat): Hint[] =>
  (advice ?? []).map(({ text, command }) => ({ text, command: command && format(command) }));
