// What stops a command before anything runs, once the fate of each result is known.
import { didYouMean, groupBy } from '@kubestep/base';
import {
  type Advice,
  actionsIn,
  type Command,
  ownReads,
  type PreparedStep,
  type PreparedWorkflow,
} from '@kubestep/workflow';
import { envHashes } from '../model/definition.ts';
import { isNamedIn, itemText, outlinePathOf, parsePath, pathOf } from '../model/paths.ts';
import type { RunState } from '../model/state.ts';
import { hasEnded } from '../model/tree.ts';
import type { InstanceAssessment, StepAssessment } from './assessment-result.ts';
import type { Refusal, RunRequest } from './input.ts';
import { isToRun } from './keep-or-rerun.ts';

const mostShown = 20;

export const actionEntries = (all: readonly StepAssessment[]): InstanceAssessment[] =>
  all.flatMap(({ prepared, entries }) => (prepared.type === 'action' ? entries : []));

/** `--rerun` and `--keep` must name steps of the file. */
export function flagRefusals(
  { steps }: PreparedWorkflow,
  { rerun = [], keep = [] }: RunRequest,
  all: readonly StepAssessment[],
): Refusal[] {
  const find = (ids: readonly string[], among: readonly PreparedStep[]): PreparedStep | undefined => {
    const step = among.find(({ id }) => id === ids[0]);
    return ids.length === 1 ? step : step?.type === 'group' ? find(ids.slice(1), step.steps) : undefined;
  };
  const entries = all.flatMap((step) => step.entries);
  const complaintAbout = (flag: string, typed: string): string | undefined => {
    const parts = parsePath(typed);
    const named = entries.filter(({ instance }) => isNamedIn([typed], instance));
    const step =
      parts &&
      find(
        parts.map(({ id }) => id),
        steps,
      );
    if (!step && named.length === 0)
      return `${flag} names "${typed}", which is no step of the workflow.${didYouMean(
        typed,
        [...actionsIn(steps)].map(({ path }) => path),
      )}`;
    if (flag === '--keep' && step?.type === 'action' && step.body.gate)
      return `--keep cannot pass the gate "${typed}". Only an answer can.`;
    const isListKnown = entries.every(({ isKnown }) => isKnown);
    if (named.length === 0 && isListKnown && parts?.some(({ item }) => item !== undefined))
      return `${flag} names "${typed}", but the step has no such item.`;
    const both = flag === '--keep' && named.find(({ instance }) => !instance.block && isNamedIn(rerun, instance));
    return both ? `--rerun and --keep both name "${pathOf(both.instance)}"` : undefined;
  };
  const complaints = [
    ...rerun.map((typed) => complaintAbout('--rerun', typed)),
    ...keep.map((typed) => complaintAbout('--keep', typed)),
  ];
  return complaints.flatMap((message) => (message === undefined ? [] : [{ code: 'invalid', message }]));
}

/** One line for each step and reason, since a fleet has hundreds of items with the same. */
export function grouped(
  entries: readonly InstanceAssessment[],
  textOf: (entry: InstanceAssessment) => string,
  keyOf: (entry: InstanceAssessment) => string = textOf,
): string[] {
  const groups = groupBy(entries, (entry) => `${outlinePathOf(entry.instance.step)}\n${keyOf(entry)}`);
  const lines = [...groups.values()].map(
    ([first, ...rest]) =>
      `step "${pathOf(first.instance)}"${rest.length > 0 ? ` and ${rest.length} more of its items` : ''}: ${textOf(first)}`,
  );
  return lines.length > mostShown
    ? [...lines.slice(0, mostShown), `and ${lines.length - mostShown} more steps`]
    : lines;
}

const groupedReasons = (entries: readonly InstanceAssessment[]): string[] =>
  grouped(
    entries,
    ({ fate }) => fate.reason,
    ({ fate }) => fate.commonReason ?? fate.reason,
  );

/** The shortest paths that name just these instances. */
function pathsFor(chosen: readonly InstanceAssessment[], entries: readonly InstanceAssessment[]): string[] {
  const wanted = new Set(chosen);
  const partial = new Set(
    entries.filter((entry) => !wanted.has(entry) && entry.isKnown).map(({ instance }) => outlinePathOf(instance.step)),
  );
  return [
    ...new Set(
      chosen.map(({ instance }) =>
        partial.has(outlinePathOf(instance.step)) ? pathOf(instance) : outlinePathOf(instance.step),
      ),
    ),
  ];
}

function again(workflow: string, request: RunRequest, more: { rerun?: string[]; keep?: string[] }): Command {
  const { retryFailed = false, abandon = false, rerun = [], keep = [] } = request;
  return {
    verb: 'run',
    workflow,
    retryFailed,
    abandon,
    rerun: [...rerun, ...(more.rerun ?? [])],
    keep: [...keep, ...(more.keep ?? [])],
  };
}

export function doubtRefusals(
  workflow: string,
  request: RunRequest,
  entries: readonly InstanceAssessment[],
  retried: RunState | undefined,
): Refusal[] {
  const blocked = entries.filter(({ fate }) => fate.action === 'blocked');
  if (blocked.length > 0) {
    const advice = blocked.slice(0, 5).flatMap(({ instance, key, namespace }): Advice[] => {
      const item = instance.step.outline.forEach ? itemText(instance.item) : undefined;
      const command = {
        verb: 'resolve' as const,
        workflow,
        step: pathOf(instance.step),
        item,
        key,
        stepNamespace: namespace,
      };
      return [
        { text: `If the work of step "${pathOf(instance)}" is in place`, command: { ...command, as: 'succeeded' } },
        { text: 'If it is not, and is to run again', command: { ...command, as: 'failed' } },
      ];
    });
    return [
      {
        code: 'locked',
        message: 'a "once" record blocks the run until it is resolved',
        details: groupedReasons(blocked),
        advice,
      },
    ];
  }
  const doubted = entries.filter(({ fate }) => fate.action === 'doubt');
  if (doubted.length === 0) return [];
  const paths = pathsFor(doubted, entries);
  const [count, them] = doubted.length === 1 ? ['a result is', 'it'] : [`${doubted.length} results are`, 'them'];
  const advice: Advice[] = [
    { text: `To run ${them} again`, command: again(workflow, request, { rerun: paths }) },
    { text: `If what was done still holds, to keep ${them}`, command: again(workflow, request, { keep: paths }) },
    { text: 'If a step does no harm when it runs twice, give it "idempotent: true"' },
    ...(retried
      ? [
          {
            text: 'Or start a new run, which runs every step that "once" does not skip',
            command: { verb: 'run' as const, workflow, runId: null },
          },
        ]
      : []),
  ];
  const message = `${count} in doubt, so ${retried ? `run ${retried.id} was not retried` : 'nothing ran'}`;
  return [{ code: 'invalid', message, details: groupedReasons(doubted), advice }];
}

/** What has changed around a run that is to be carried on. */
export function carryOnFindings(
  run: RunState,
  workflow: PreparedWorkflow,
  request: RunRequest,
  all: readonly StepAssessment[],
): { refusals: Refusal[]; warnings: string[]; accepts: boolean } {
  const entries = actionEntries(all);
  const keep = [...(run.keep ?? []), ...(request.keep ?? [])];
  const present = envHashes(workflow, run.uid);
  const changed = Object.keys(present).filter(
    (name) => run.env?.[name] !== undefined && run.env[name] !== present[name],
  );
  const isFinished = ({ instance }: InstanceAssessment): boolean =>
    instance.do.status === 'running' ||
    (hasEnded(instance.do) && instance.do.attempts > 0) ||
    instance.cursor !== undefined;
  const doubts = new Map<InstanceAssessment, string>();
  const warnings: string[] = [];
  for (const name of changed) {
    const readers = all.filter(({ prepared }) => ownReads(prepared).some(({ env }) => env.includes(name)));
    const finished = readers
      .flatMap((step) => step.entries)
      .filter((entry) => isFinished(entry) || entry.instance.do.status === 'open');
    const isStillRead = readers.some((step) =>
      step.entries.some(({ fate }) => isToRun(fate) && fate.action !== 'attach'),
    );
    if (isStillRead && finished.length > 0)
      for (const entry of finished)
        doubts.set(entry, `it read env.${name}, which has changed, and a step that is still to run reads it too`);
    warnings.push(`env.${name} has changed since run ${run.id} began`);
  }
  for (const entry of entries) {
    const { instance, key } = entry;
    if (key !== undefined && instance.once !== undefined && key !== instance.once && instance.do.status !== 'pending') {
      doubts.set(entry, `its "once" key was "${instance.once}", and would now be "${key}"`);
    }
  }
  const open = [...doubts.keys()].filter(({ instance }) => !isNamedIn(keep, instance));
  const refusals: Refusal[] = [];
  if (open.length > 0) {
    const advice: Advice[] = [
      { text: 'Set the environment as it was, and give the command again' },
      {
        text: 'Or, if what was done still holds',
        command: again(workflow.name, request, { keep: pathsFor(open, entries) }),
      },
      { text: 'Or end the run', command: { verb: 'cancel', workflow: workflow.name, runId: run.id } },
    ];
    refusals.push({
      code: 'invalid',
      message: `run ${run.id} cannot be carried on as things are`,
      details: grouped(open, (entry) => doubts.get(entry) ?? ''),
      advice,
    });
  }
  const done = entries.filter((entry) => isFinished(entry) && !entry.instance.answers);
  if (run.overtakenBy !== undefined && !request.keep?.length && done.length > 0 && !run.root.halt) {
    const paths = pathsFor(done, entries);
    const advice = [
      { text: 'If what it has done still holds', command: again(workflow.name, request, { keep: paths }) },
      { text: 'To do that again', command: again(workflow.name, request, { rerun: paths }) },
    ];
    refusals.push({
      code: 'invalid',
      message: `workflow "${run.overtakenBy}" has run under the same lock while run ${run.id} was parked`,
      advice,
    });
  }
  return { refusals, warnings, accepts: !!request.keep?.length };
}
