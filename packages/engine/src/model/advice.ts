// The ways on from a run, as data and as command lines.
import { shellWord } from '@kubestep/base';
import type { Advice, Command } from '@kubestep/workflow';
import { failedCleanups, unresolved } from './debts.ts';
import { itemText, nameOf, pathOf, subjectOf } from './paths.ts';
import { waitingOf } from './questions.ts';
import type { RunState, TaskNode } from './state.ts';
import { runOf, taskOf } from './tree.ts';

type RunCommand = Extract<Command, { verb: 'run' }>;

/** Runs a stored run's own file with its own params. */
export function storedRunCommand({ name: workflow, id: runId, file, params, secretParams }: RunState): RunCommand {
  return { verb: 'run', workflow, runId, stored: { file, params, secretParams } };
}

export function resolveCommand({ instance, phase }: TaskNode, as?: 'succeeded' | 'failed'): Command {
  const { step, item } = instance;
  return {
    verb: 'resolve',
    workflow: runOf(instance).name,
    step: pathOf(step),
    ...(step.outline.forEach && { item: itemText(item) }),
    ...(phase === 'cleanup' && { cleanup: true }),
    ...(as && { as }),
  };
}

export function resolveAdvice(node: TaskNode): Advice[] {
  const task = taskOf(node);
  const name = nameOf(subjectOf({ ...node, phase: node.phase === 'undo' ? 'do' : node.phase }));
  const first = task.status === 'lost' && task.mayStillRun ? 'Make sure that its work has stopped. Then, if' : 'If';
  return [
    {
      text: `${first} the work of ${name} is ${node.phase === 'undo' ? 'still ' : ''}in place`,
      command: resolveCommand(node, 'succeeded'),
    },
    { text: 'If it is not', command: resolveCommand(node, 'failed') },
  ];
}

/** `again` is the command that drives this run. */
export function adviceFor(run: RunState, again: RunCommand = { verb: 'run', workflow: run.name }): Advice[] {
  const workflow = run.name;
  if (!run.result) {
    const { questions = [], pausedBy } = waitingOf(run) ?? {};
    return [
      ...questions
        .slice(0, 5)
        .map(
          ({ path }): Advice => ({ text: `To approve "${path}"`, command: { verb: 'approve', workflow, step: path } }),
        ),
      ...(pausedBy === undefined ? [] : [{ text: 'To end the pause', command: { verb: 'resume' as const, workflow } }]),
    ];
  }
  if (run.result.status === 'succeeded' || run.result.superseded) return [];
  const open = unresolved(run);
  const owed = failedCleanups(run).filter((node) => taskOf(node).status !== 'lost');
  const text =
    open.length > 0
      ? 'Then carry on'
      : owed.length > 0
        ? 'Try the cleanup again, and carry on'
        : 'Carry on from what failed';
  return [
    ...open.slice(0, 5).flatMap(resolveAdvice),
    { text, command: { ...again, retryFailed: true } },
    ...owed
      .slice(0, 5)
      .map((node) => ({ text: `If you have done ${nameOf(subjectOf(node))} by hand`, command: resolveCommand(node) })),
  ];
}

/** How the command at hand was given. All words are quoted already. */
export interface Invocation {
  program: string;
  /** The flags that say where runs are stored. */
  place: string[];
  /** What finds a workflow's runs, where its name does not. */
  workflowWords?(name: string): string[] | undefined;
  /** The file and the params of `run` or `plan`. */
  run?: { words: string[]; runId?: string | undefined } | undefined;
}

export type CommandFormat = (command: Command) => string;

export function commandLine(command: Command, invocation: Invocation = { program: 'kubestep', place: [] }): string {
  const { program, place } = invocation;
  // A value that starts with a dash would be taken for a flag.
  const flag = (name: string, value: string | null | undefined): string[] =>
    value === undefined || value === null
      ? []
      : value.startsWith('-')
        ? [shellWord(`${name}=${value}`)]
        : [name, shellWord(value)];
  const workflow = invocation.workflowWords?.(command.workflow) ?? [shellWord(command.workflow)];
  const line = (...words: (string | string[] | false | undefined)[]): string =>
    [program, command.verb, ...words.flat()].filter(Boolean).join(' ');
  switch (command.verb) {
    case 'run': {
      const { stored, rerun = [], keep = [] } = command;
      const atHand = stored ? undefined : invocation.run;
      const [file = 'FILE', ...params] =
        atHand?.words ??
        (stored ? [shellWord(stored.file), ...flag('--name', command.workflow), '--reuse-params'] : []);
      return line(
        ...[file, place, params],
        flag('--run-id', command.runId === undefined ? atHand?.runId : command.runId),
        command.retryFailed && '--retry-failed',
        command.abandon && '--abandon',
        rerun.flatMap((path) => flag('--rerun', path)),
        keep.flatMap((path) => flag('--keep', path)),
      );
    }
    case 'resolve': {
      const { step, key, item, stepNamespace, cleanup, as } = command;
      return line(
        workflow,
        shellWord(step),
        flag('--key', key),
        flag('--item', item),
        flag('--step-namespace', stepNamespace),
        place,
        cleanup && '--cleanup',
        flag('--as', as),
      );
    }
    case 'approve':
      return line(workflow, shellWord(command.step), place, command.reject && '--reject');
    default:
      return line(workflow, place, flag('--run-id', command.runId));
  }
}

export const adviceLine = ({ text, command }: Advice, format: CommandFormat): string =>
  command ? `${text}: ${format(command)}` : `${text}.`;
