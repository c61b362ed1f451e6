// The ways on from a run, as data.
import type { Advice, Command, Waiting } from '@kubestep/workflow';
import { endOfDuty, failedCleanups, unresolved } from '../ledger/debts.ts';
import { mayStillRun, wentWrong } from '../ledger/entries.ts';
import { hasOpenRound, itemText } from '../ledger/ledger.ts';
import { type Duty, nameOf, pathOf, subjectOfDuty } from '../ledger/paths.ts';
import { waitingOf } from './questions.ts';
import type { RunState } from './state.ts';
import { stepsIn } from './tree.ts';

export type RunCommand = Extract<Command, { verb: 'run' }>;

/** How many steps a message names, however large the fleet. */
export const mostNamed = 5;

/** Runs a stored run's own file with its own params. */
export function storedRunCommand({
  name: workflow,
  id: runId,
  try: { file, params, secretParams },
}: RunState): RunCommand {
  return { verb: 'run', workflow, runId, stored: { file, params, secretParams } };
}

export function resolveCommand(workflow: string, { work, phase }: Duty, as?: 'succeeded' | 'failed'): Command {
  const { step, item } = work.account;
  return {
    verb: 'resolve',
    workflow,
    step: pathOf(step),
    ...(item !== undefined && { item: itemText(item) }),
    ...(phase === 'cleanup' && { cleanup: true }),
    ...(as && { as }),
  };
}

/** What `resolve` speaks of: the work itself for an `undo`, and the open round under `repeat`. */
export function nameOfResolved({ work, phase }: Duty): string {
  const name = nameOf(subjectOfDuty({ work, phase: phase === 'undo' ? 'do' : phase }));
  return phase === 'do' && work.cursor && wentWrong(work.end) && hasOpenRound(work)
    ? `round ${work.cursor.round + 1} of ${name}`
    : name;
}

export function resolveAdvice(workflow: string, duty: Duty): Advice[] {
  const first = mayStillRun(endOfDuty(duty)) ? 'Make sure that its work has stopped. Then, if' : 'If';
  return [
    {
      text: `${first} the work of ${nameOfResolved(duty)} is ${duty.phase === 'undo' ? 'still ' : ''}in place`,
      command: resolveCommand(workflow, duty, 'succeeded'),
    },
    { text: 'If it is not', command: resolveCommand(workflow, duty, 'failed') },
  ];
}

export function waitingAdvice(workflow: string, { questions, pausedBy }: Waiting = { questions: [] }): Advice[] {
  return [
    ...questions
      .slice(0, mostNamed)
      .map(
        ({ path }): Advice => ({ text: `To approve "${path}"`, command: { verb: 'approve', workflow, step: path } }),
      ),
    ...(pausedBy === undefined ? [] : [{ text: 'To end the pause', command: { verb: 'resume' as const, workflow } }]),
  ];
}

/** `again` is the command that drives this run. */
export function adviceFor(run: RunState, again: RunCommand = { verb: 'run', workflow: run.name }): Advice[] {
  const { name, ledger } = run;
  const { result } = run.try;
  if (!result) return waitingAdvice(name, waitingOf(run));
  if (result.superseded) return [];
  if (result.status === 'succeeded')
    return result.resolved && stepsIn(run.root).some(({ outline }) => outline.finally)
      ? [{ text: 'To run "finally" for the success', command: { ...again, retryFailed: true } }]
      : [];
  const open = unresolved(ledger);
  const owed = failedCleanups(ledger).filter((duty) => endOfDuty(duty)?.status !== 'lost');
  const text =
    open.length > 0
      ? 'Then carry on'
      : owed.length > 0
        ? 'Try the cleanup again, and carry on'
        : 'Carry on from what failed';
  return [
    ...open.slice(0, mostNamed).flatMap((duty) => resolveAdvice(name, duty)),
    { text, command: { ...again, retryFailed: true } },
    ...owed.slice(0, mostNamed).map((duty) => ({
      text: `If you have done ${nameOf(subjectOfDuty(duty))} by hand`,
      command: resolveCommand(name, duty),
    })),
  ];
}
