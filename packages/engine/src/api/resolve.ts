// Records a person's word on how a step really ended.
import { didYouMean, KubestepError, type Outputs } from '@kubestep/base';
import { type Advice, formatBytes, limits } from '@kubestep/workflow';
import { HeldLock } from '../execution/held-lock.ts';
import { refusalError, type Session } from '../execution/session.ts';
import { findDuties, unresolved } from '../ledger/debts.ts';
import { wentWrong } from '../ledger/entries.ts';
import { hasActed, hasOpenRound, isInPlace, isLast, itemText, sizeOf, type Work, worksIn } from '../ledger/ledger.ts';
import { isUnclaimed, type OnceRecord, partsOfOnce } from '../ledger/once.ts';
import { type Duty, formatPath, nameOf, outlinePathOf, partsOf, pathMatches, pathOf } from '../ledger/paths.ts';
import { outputsOf, type Past, underminerOf } from '../ledger/standing.ts';
import { outlineOf } from '../ledger/step-of.ts';
import { nameOfResolved, storedRunCommand } from '../schedule/advice.ts';
import { isoTime } from '../schedule/questions.ts';
import { cursorAfter, resolutionOf, resolutionOfDuty } from '../schedule/resolution.ts';
import type { RunState } from '../schedule/state.ts';
import { type HistoryEntry, readHistory } from '../storage/history.ts';
import { findOnce } from '../storage/once-records.ts';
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
  if (sizeOf(resolution.outputs) > limits.outputsBytes)
    throw new KubestepError('invalid', `the outputs are over the limit of ${formatBytes(limits.outputsBytes)}`);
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
    const pick = (state: RunState): Duty | undefined =>
      pickDuty(resolvable(state, entry === last, resolution), resolution);
    for (const { work } of resolvable(run, entry === last, resolution)) others.add(outlinePathOf(work.account.step));
    if (!pick(run)) continue;
    const resolved = await HeldLock.hold(
      session,
      run.try.lock,
      { workflow, until: Date.now() + lockTimeout },
      async (held) => {
        const journal = await held.claim(reader);
        const duty = journal && pick(journal.state);
        if (!journal || !duty) return undefined;
        const what = nameOfResolved(duty);
        const word = resolutionOfDuty(duty, resolution);
        if (word.round !== undefined && !word.isLastRound && !hasOpenRound(duty.work))
          throw new KubestepError('invalid', `${what} ended between two rounds, so no round can count as succeeded`, {
            details: ['--retry-failed goes on with its next round.'],
          });
        journal.record({ type: 'resolved', work: duty.work.id, phase: duty.phase, ...word });
        await held.publish(journal);
        const { state } = journal;
        const advice = state.try.result
          ? storedAdvice(state, await readHistory(records, workflow))
          : [{ text: 'The run is still open. Carry it on', command: storedRunCommand(state) }];
        return { run: state.id, what, advice };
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

/** Most urgent first. A failure, unknown outputs or a lost footing matter only in the run that can be retried. */
function resolvable({ ledger, try: { number } }: RunState, isLatest: boolean, { cleanup }: Resolution): Duty[] {
  if (cleanup) return findDuties(ledger, (end, { phase }) => phase === 'cleanup' && wentWrong(end));
  const isOpen = (work: Work): boolean => {
    const { end, cursor } = work;
    if (isLast(work) && end?.status === 'lost') return true;
    if (!isLatest || !(isLast(work) || work.once !== undefined)) return false;
    const isUnknown =
      typeof outputsOf(end) === 'string' || typeof cursor?.outputs === 'string' || cursor?.next !== undefined;
    return (
      (isLast(work) && wentWrong(end) && end.try === number) ||
      (isInPlace(work) && (isUnknown || underminerOf(work) !== undefined))
    );
  };
  const rest = worksIn(ledger).filter((work) => hasActed(work) && !outlineOf(work).gate && isOpen(work));
  return [...unresolved(ledger), ...rest.reverse().map((work): Duty => ({ work, phase: 'do' }))];
}

function pickDuty(duties: readonly Duty[], { step, item, key }: Resolution): Duty | undefined {
  const named = duties.filter(({ work }) => {
    const parts = partsOf(work.account);
    return (
      pathMatches(step, parts) &&
      (item === undefined || item === parts.findLast((part) => part.item !== undefined)?.item) &&
      (key ?? work.once) === work.once
    );
  });
  const accounts = [...new Set(named.map(({ work }) => work.account))].reverse();
  if (accounts.length <= 1) return named[0];
  const isOneStep = accounts.every((account) => account.step === accounts[0]?.step);
  const choices = accounts.slice(0, 20).map((account) => (isOneStep ? itemText(account.item) : pathOf(account)));
  throw new KubestepError(
    'invalid',
    `several items of step "${step}" could be meant. Name one ${isOneStep ? 'with --item' : 'by its path'}: ${choices.join(', ')}`,
  );
}

function resolvedRecord(record: OnceRecord, word: Resolution): OnceRecord {
  const { workflow, step, key, item, within, namespace, run, runUid, approved } = record;
  const before = 'cursor' in record ? record.cursor : undefined;
  const resolution = resolutionOf(record, before !== undefined, word);
  const { outcome } = resolution;
  const past: Past =
    outcome?.status === 'succeeded' ? outcome : { status: 'failed', cursor: before && cursorAfter(before, resolution) };
  return { workflow, step, key, item, within, namespace, run, runUid, approved, ...past };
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
    const [found] = await findOnce(records, [id]);
    const { record } = found ?? {};
    const isSure =
      record?.status === 'succeeded' && record.underminedBy === undefined && typeof record.outputs === 'object';
    if (!found || !record || isSure || (isUnclaimed(record) && !('cursor' in record && record.cursor?.next)))
      return undefined;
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
    const next = { ...resolvedRecord(record, resolution), at: isoTime(records.now()) };
    if (await records.write(found.name, next, found.version))
      return { run: record.run, what: `step "${formatPath(partsOfOnce(record))}"`, advice: [] };
  }
}
