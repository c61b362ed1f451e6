// The ledger entries that one old instance stands for. A retry overwrote the instance, so the work of earlier tries is
// put together from the marks that it left.
import type { End, Entry, Outcome, Start, WorkFact } from '../../../ledger/entries.ts';
import { upgradeCursor } from './once.ts';
import { hasEnded, outlinePath, type Place, stepPath, taskOf } from './tree.ts';
import type { OldResult, OldRun, OldTask } from './types.ts';

/** Gives each try a range of numbers, with room between the old ones for the facts that had none. */
export class Timeline {
  readonly run: OldRun;
  /** The steps that an absent item has missed a change of. */
  readonly changed = new Set<string>();
  readonly #room: number;
  #spare = 0;

  constructor(run: OldRun, instances: number) {
    this.run = run;
    this.#room =
      32 * (instances + 1) * (run.try + 1) +
      16 *
        Object.values(run.past).flatMap(({ results }) => Object.values(results).flatMap(({ outputs }) => outputs))
          .length;
  }

  start(number: number): number {
    return (number - 1) * (2 * this.#room + 16 * (this.run.seq + 1));
  }

  at(number: number, seq: number): number {
    return this.start(number) + this.#room + 16 * seq;
  }

  /** A number of its own, before all that happened in a try or after it. */
  early(number: number): number {
    this.#spare += 16;
    return this.start(number) + this.#spare;
  }

  late(number: number): number {
    return this.early(number) - this.start(number) + this.at(number, this.run.seq);
  }
}

export function pastResult({ past, try: last }: OldRun, path: string, from: number): OldResult | undefined {
  for (let number = from; number < last; number++) {
    const results = past[number]?.results;
    if (results && Object.hasOwn(results, path)) return results[path];
  }
  return undefined;
}

export function endOf(task: OldTask, seq: number, number: number): End {
  const { status, outputs, reason, error, mayStillRun, attempts, resolved, finishedAt: at = 0 } = task;
  const how = task.completed ? 'completed' : task.keepsWork && 'not-yet';
  const outcome = (
    error ? { status, error, how, mayStillRun, outputs } : { status, outputs: outputs ?? {}, reason }
  ) as Outcome;
  return { ...outcome, seq, try: number, at, attempts, resolved };
}

export interface Converted {
  entries: Entry[];
  /** The work of its task, and that which its `undo` and its `cleanup` are about. */
  work?: number | undefined;
  undo?: number | undefined;
  cleanup?: number | undefined;
}

const writesEarly = ['apply', 'patch', 'delete'];

/** `before` is the id of the first work inside a group. */
export function entriesOf(time: Timeline, place: Place, before: number | undefined, holdsInner: boolean): Converted {
  const { run } = time;
  const { instance, outline, index } = place;
  const { ranIn, cursor, effect } = instance;
  const task = taskOf(instance);
  const converted: Converted = { entries: [] };
  const add = (work: number, seq: number, fact: WorkFact): void => void converted.entries.push({ ...fact, seq, work });
  const isOwn = task.status !== 'pending' && task.finishedAt !== 0 && (task.startedAt !== undefined || !task.error);
  const cause =
    outline.group || outline.finally ? undefined : time.changed.has(outlinePath(place)) ? 'changed' : 'again';

  const piece = (
    of: OldTask,
    number: number,
    seq: number,
    start: Start & { index: number },
    isLast: boolean,
  ): number => {
    const id = before === undefined ? seq - 4 : before - (isLast ? 1 : 2);
    const first = { round: 0, outputs: {}, inputs: cursor?.inputs ?? task.launch?.cursorInputs ?? task.inputs ?? '' };
    const facts = {
      ...start,
      inputs: instance.inputs,
      overrides: instance.forced,
      cause,
      cursor: outline.repeats && first,
    } as const;
    converted.entries.push({
      type: 'started',
      seq: id,
      try: number,
      at: of.startedAt ?? of.finishedAt ?? run.startedAt,
      ...facts,
    });
    if (outline.repeats && isLast) {
      const next = of.status === 'round-ended' ? { outputs: of.outputs ?? {} } : of.completed && ('unusable' as const);
      add(id, id, { type: 'round', cursor: { ...(cursor ? upgradeCursor(cursor) : first), ...(next && { next }) } });
    }
    if (hasEnded(of)) add(id, seq, { type: 'ended', ...endOf(of, seq, number), answer: instance.answers?.at(-1) });
    return id;
  };

  const hasEarlier = isOwn
    ? ranIn && !task.kept && effect !== undefined
    : (instance.started ?? effect ?? cursor ?? (holdsInner || undefined)) !== undefined;
  if (hasEarlier) {
    const number = ranIn?.try ?? run.try;
    const result = pastResult(run, stepPath(place), number);
    const outputs = [result?.outputs ?? {}].flat()[outline.forEach ? (ranIn?.index ?? index) : 0];
    const isSure =
      result?.status === 'succeeded' ||
      (outline.forEach && !outline.undoEvenIfFailed && !writesEarly.includes(outline.kinds.do));
    const outcome =
      effect !== undefined && isSure && !cursor
        ? { status: 'succeeded' as const, outputs }
        : { status: 'failed' as const, outputs, error: { code: 'failed' as const, message: 'it was to run again' } };
    const seq =
      (cursor?.seq ?? effect) === undefined
        ? time.late(number)
        : time.at(number, (isOwn ? effect : (cursor?.seq ?? effect)) as number) + 5;
    const start = {
      index: ranIn?.index ?? index,
      namespace: ranIn ? ranIn.namespace : instance.namespace,
      once: isOwn ? undefined : instance.once,
    };
    const id = piece({ ...outcome, attempts: 1, finishedAt: run.startedAt }, number, seq, start, !isOwn);
    if (effect !== undefined || holdsInner) add(id, seq, { type: 'effect' });
    if (isOwn) add(id, seq, { type: 'waived' });
    else if (instance.forced || (effect !== undefined && !cursor)) add(id, seq, { type: 'dropped' });
    Object.assign(converted, { undo: id, cleanup: id });
  }
  if (isOwn) {
    const number = task.kept ? (ranIn?.try ?? run.try) : run.try;
    const seq = task.seq === undefined ? time.late(number) : time.at(number, task.seq);
    const id = piece(
      task,
      number,
      seq,
      { index: (task.kept && ranIn?.index) || index, namespace: instance.namespace, once: instance.once },
      true,
    );
    if (effect !== undefined && !hasEarlier && task.status !== 'succeeded')
      add(id, seq, { type: 'effect', attempt: task.launch?.key });
    Object.assign(converted, { work: id, undo: converted.undo ?? id, cleanup: id });
  }
  const last = converted.cleanup;
  if (last === undefined) return converted;
  const earlier = (outcome: Partial<OldTask>): WorkFact => ({
    ...{ type: 'ended', phase: 'cleanup' },
    ...endOf({ status: 'succeeded', attempts: 1, finishedAt: run.startedAt, ...outcome }, last, run.try - 1),
  });
  if (instance.cleanupOwed)
    add(last, last, earlier({ status: 'failed', error: { code: 'failed', message: 'it failed in an earlier try' } }));
  else if (instance.cleanedUp) add(last, last, earlier({}));
  else if (outline.kinds.cleanup && instance.started === undefined) add(last, last, { type: 'waived' });
  for (const phase of ['undo', 'cleanup'] as const) {
    const own = taskOf(instance, phase);
    const seq = time.at(run.try, own.seq ?? 0);
    if (hasEnded(own))
      add(converted[phase] as number, seq, {
        type: 'ended',
        phase,
        ...endOf(own, seq, run.try),
        startedAt: own.startedAt,
      });
    if (own.waived && own.error) add(last, seq, { type: 'waived' });
  }
  if (instance.forgotten) add(last, last, { type: 'forgotten' });
  else if (instance.missed?.itemRestarts && instance.once === undefined) add(last, last, { type: 'dropped' });
  return converted;
}

/** Work that only says what a step once gave, or that it was undone, and is no piece of work itself. */
export function traceOf(seq: number, number: number, end: Partial<OldTask>, undoneAt?: number): Entry[] {
  const ended = (task: Partial<OldTask>, at: number): End =>
    endOf({ status: 'succeeded', attempts: 0, ...task }, at, number);
  const undo: Entry[] =
    undoneAt === undefined ? [] : [{ type: 'ended', work: seq, phase: 'undo', ...ended({}, undoneAt) }];
  return [
    { type: 'started', seq, try: number, at: 0 },
    { type: 'ended', work: seq, ...ended(end, seq) },
    ...undo,
    { type: 'withdrawn', seq, work: seq },
  ];
}
