// Records a person's word on how a step really ended.
import { didYouMean, KubestepError, type Outputs } from '@kubestep/base';
import type { Advice } from '@kubestep/workflow';
import { HeldLock } from '../execution/held-lock.ts';
import { refusalError, type Session } from '../execution/session.ts';
import { storedRunCommand } from '../model/advice.ts';
import { unresolved } from '../model/debts.ts';
import { pathOfOnce } from '../model/once.ts';
import { itemText, nameOf, outlinePathOf, partsOf, pathMatches, pathOf, subjectOf } from '../model/paths.ts';
import { resolutionOf } from '../model/resolution.ts';
import type { RunState, TaskNode } from '../model/state.ts';
import { findTasks, wentWrong } from '../model/tree.ts';
import { underminedIn } from '../model/undo.ts';
import { type HistoryEntry, readHistory } from '../storage/history.ts';
import { findOnce, onceFormat } from '../storage/once-records.ts';
import { RunReader } from '../storage/run-reader.ts';
import { type OnceQuery, onceIdFor } from './once.ts';
import { storedAdvice } from './stored-runs.ts';

export interface Resolution extends Omit<OnceQuery, 'key'> {
  /** A `once` key. With it, a record whose run is gone can be resolved too. */
  key?: string | undefined;
  /** It is about the step's `cleanup`. */
  cleanup?: boolean | undefined;
  as: 'succeeded' | 'failed';
  outputs?: Outputs | undefined;
}

export interface Resolved {
  run: string;
  what: string;
  /** What the run needs now. */
  advice: Advice[];
}

const lockTimeout = 60_000;

export async function resolveStep(session: Session, workflow: string, resolution: Resolution): Promise<Resolved> {
  const { records } = session;
  if (resolution.outputs && (resolution.as === 'failed' || resolution.cleanup)) {
    throw new KubestepError('invalid', '--set-output is for a step that counts as succeeded');
  }
  const runs = await readHistory(records, workflow);
  const last = runs.findLast(({ idle }) => !idle) ?? runs.at(-1);
  const others = new Set<string>();
  for (const entry of runs
    .filter((run) => run === last || run.blocked || !run.result || run.result.status === 'lost')
    .reverse()) {
    const reader = new RunReader(records, workflow, entry.id);
    await reader.refresh();
    const run = reader.loaded?.state;
    if (!run) continue;
    const pick = (state: RunState): TaskNode | undefined =>
      pickTask(resolvable(state, entry === last, resolution), resolution);
    for (const { instance } of resolvable(run, entry === last, resolution)) others.add(outlinePathOf(instance.step));
    if (!pick(run)) continue;
    const resolved = await HeldLock.hold(
      session,
      run.lock,
      { workflow, until: Date.now() + lockTimeout },
      async (held) => {
        const journal = await held.claim(reader);
        const node = journal && pick(journal.state);
        if (!journal || !node) return undefined;
        journal.record(resolutionOf(node, resolution.as, resolution.outputs));
        await held.publish(journal);
        const { state } = journal;
        const advice = state.result
          ? storedAdvice(state, await readHistory(records, workflow))
          : [{ text: 'The run is still open. Carry it on', command: storedRunCommand(state) }];
        return {
          run: state.id,
          what: nameOf(subjectOf({ ...node, phase: node.phase === 'undo' ? 'do' : node.phase })),
          advice,
        };
      },
    );
    if (resolved) return resolved;
  }
  const resolved = resolution.cleanup ? undefined : await resolveRecord(session, workflow, runs, resolution);
  if (resolved) return resolved;
  const { step, item, cleanup } = resolution;
  const what = nameOf({ step, ...(item !== undefined && { item }), ...(cleanup && { phase: 'cleanup' }) });
  const known =
    runs.length === 0
      ? `"${workflow}" has no runs in ${records.store.namespace}`
      : `${what} of "${workflow}" is not lost, and has not failed`;
  throw new KubestepError(
    'invalid',
    `there is nothing to resolve: ${known}.${didYouMean(
      step,
      [...others].filter((other) => other !== step),
    )}`,
    {
      details: others.size > 0 ? [`Steps that can be resolved: ${[...others].join(', ')}`] : [],
    },
  );
}

/** Most urgent first. A failure, or a result that lost its footing, matters only in the run that can be retried. */
function resolvable(run: RunState, isLast: boolean, { cleanup }: Resolution): TaskNode[] {
  if (cleanup) return findTasks(run.root, (task, phase) => phase === 'cleanup' && wentWrong(task));
  const undermined = underminedIn(run.root);
  const rest = findTasks(run.root, (task, phase, instance) => {
    if (phase !== 'do' || instance.step.outline.gate) return false;
    return task.status === 'lost' || (isLast && (wentWrong(task) || undermined.has(instance)));
  });
  return [...unresolved(run), ...rest];
}

function pickTask(nodes: readonly TaskNode[], { step, item, key }: Resolution): TaskNode | undefined {
  const named = nodes.filter(({ instance }) => {
    const itemFits = item === undefined || partsOf(instance).some((part) => part.item === item);
    return pathMatches(step, partsOf(instance)) && itemFits && (key ?? instance.once) === instance.once;
  });
  const instances = [...new Set(named.map(({ instance }) => instance))];
  if (instances.length <= 1) return named[0];
  const isOneStep = instances.every((instance) => instance.step === instances[0]?.step);
  const choices = instances.slice(0, 20).map((instance) => (isOneStep ? itemText(instance.item) : pathOf(instance)));
  throw new KubestepError(
    'invalid',
    `several items of step "${step}" could be meant. Name one ${isOneStep ? 'with --item' : 'by its path'}: ${choices.join(', ')}`,
  );
}

async function resolveRecord(
  session: Session,
  workflow: string,
  runs: readonly HistoryEntry[],
  resolution: Resolution,
): Promise<Resolved | undefined> {
  const { records } = session;
  const id = onceIdFor(workflow, { ...resolution, key: resolution.key ?? '' });
  for (;;) {
    const { name, record, version } = await findOnce(records, id);
    if (!record || record.summary || (record.status !== 'lost' && record.status !== 'running')) return undefined;
    if (record.status === 'running' && runs.some(({ id: run, result }) => run === record.run && !result)) {
      const advice = [
        { text: 'Carry it on, or stop it', command: { verb: 'cancel' as const, workflow, runId: record.run } },
      ];
      throw refusalError(session, {
        code: 'locked',
        message: `run ${record.run} has not ended, so its step "${resolution.step}" is not lost`,
        advice,
      });
    }
    const { underminedBy, idempotent: _, cursor, outputs, ...rest } = record;
    // Finished rounds count, unless a step that they needed was undone.
    const result =
      resolution.as === 'succeeded'
        ? { outputs: { ...cursor?.outputs, ...outputs, ...resolution.outputs } }
        : { cursor: underminedBy ? undefined : cursor };
    const resolved = underminedBy === undefined ? undefined : true;
    const next = { ...rest, ...result, resolved, status: resolution.as, at: new Date().toISOString() };
    if (await records.write(name, next, version, onceFormat(id)))
      return { run: record.run, what: `step "${pathOfOnce(record)}"`, advice: [] };
  }
}
