// The ledger entries that one old instance stands for: the work of its task, and before it the work of an earlier try.
// A retry overwrote that, so it is put together from the marks that it left.
import type { Cause, End, Entry, Outcome, Start, WorkFact } from '../../../ledger/entries.ts';
import { upgradeCursor } from './once.ts';
import type { Timeline } from './timeline.ts';
import { hasEnded, inside, mainIsThrough, type Place, stepPath, taskOf } from './tree.ts';
import type { OldResult, OldRun, OldTask } from './types.ts';

export const resultIn = ({ past }: OldRun, number: number, path: string): OldResult | undefined =>
  Object.hasOwn(past[number]?.results ?? {}, path) ? past[number]?.results[path] : undefined;

export function endOf(task: Partial<OldTask>, seq: number, number: number): End {
  const { status = 'succeeded', outputs, reason, error, mayStillRun, attempts = 1, resolved, finishedAt = 0 } = task;
  const how = task.completed ? 'completed' : task.keepsWork && 'not-yet';
  const outcome = error ? { status, error, how, mayStillRun, outputs } : { status, outputs: outputs ?? {}, reason };
  return { ...(outcome as Outcome), seq, try: number, at: finishedAt, attempts, resolved };
}

export interface Converted {
  entries: Entry[];
  /** The work of its task, and that which its `undo` and its `cleanup` are about. */
  work?: number | undefined;
  undo?: number | undefined;
  cleanup?: number | undefined;
}

interface Piece {
  task: OldTask;
  try: number;
  /** When it ended, or is last known to have been under way. */
  seq: number;
  start: Start & { index: number };
}

const writesEarly = ['apply', 'patch', 'delete'];
const failed = (message: string) => ({ status: 'failed', error: { code: 'failed', message } }) as const;

/** A person's word on a result that was kept took that mark off it. */
function isCarried({ instance, step }: Place): boolean {
  const { kept, resolved, startedAt = 0 } = taskOf(instance);
  return !!kept || (!!resolved && startedAt < (step.startedAt ?? Number.POSITIVE_INFINITY));
}

function ownPiece(time: Timeline, place: Place): Piece | undefined {
  const { instance, index } = place;
  const { ranIn, namespace, once } = instance;
  const task = taskOf(instance);
  const wasRefused = task.error && task.startedAt === undefined && !task.resolved;
  if (task.status === 'pending' || task.finishedAt === 0 || wasRefused) return;
  const then = (isCarried(place) && ranIn) || { try: time.run.try, index };
  return { task, try: then.try, seq: time.next(then.try, task.seq), start: { index: then.index, namespace, once } };
}

function earlierPiece(time: Timeline, place: Place, own: Piece | undefined): Piece | undefined {
  const { run } = time;
  const { instance, outline, index } = place;
  const { ranIn, cursor, effect, started, forced } = instance;
  // Work that has acted since has taken over the marks, but for an effect that it has not renewed.
  const hasActed = own && own.task.status !== 'skipped';
  if (hasActed ? !ranIn || isCarried(place) || effect === undefined : (started ?? effect ?? cursor) === undefined)
    return;
  const then = ranIn ?? { try: run.try, index, namespace: instance.namespace };
  let result: OldResult | undefined;
  for (let number = then.try; number < run.try; number++) result ??= resultIn(run, number, stepPath(place));
  const outputs = [result?.outputs ?? {}].flat()[outline.forEach ? then.index : 0] ?? {};
  const mayFailWithEffect = outline.undoEvenIfFailed || writesEarly.includes(outline.kinds.do);
  const isSure = result?.status === 'succeeded' || !mayFailWithEffect || Object.keys(outputs).length > 0;
  const hasSucceeded = effect !== undefined && isSure && (own || !cursor);
  // Where it is open how it ended, its `once` record knows better.
  const once = own || (effect !== undefined && !isSure && !forced && !cursor) ? undefined : instance.once;
  const outcome = hasSucceeded ? ({ status: 'succeeded' } as const) : failed('it was to run again');
  return {
    task: { ...outcome, outputs, attempts: 1, finishedAt: run.startedAt },
    try: then.try,
    seq: time.next(then.try, then.try < run.try ? undefined : (cursor?.seq ?? started)),
    start: { index: then.index, namespace: then.namespace, once },
  };
}

/** `firstInside` is the id of the first work in a group, which the group's own comes before. */
export function entriesOf(time: Timeline, place: Place, cause: Cause | undefined, firstInside?: number): Converted {
  const { run } = time;
  const { instance, outline, step } = place;
  const { cursor, effect, inputs, forced: overrides } = instance;
  const own = ownPiece(time, place);
  const earlier = outline.group && own ? undefined : earlierPiece(time, place, own);
  const entries: Entry[] = [];
  const idOf = (piece: Piece): number => Math.min(piece.seq, firstInside ?? piece.seq) - 1;
  const add = (piece: Piece, fact: WorkFact, seq = piece.seq): unknown =>
    entries.push({ ...fact, seq, work: idOf(piece) });
  const [first, last] = [earlier ?? own, own ?? earlier];
  if (!first || !last) return { entries };

  for (const piece of new Set([first, last])) {
    const { task, seq, try: number } = piece;
    const none = { round: 0, outputs: {}, inputs: cursor?.inputs ?? task.launch?.cursorInputs ?? task.inputs ?? '' };
    // What the old rules have kept after a first success is not put in doubt now. One that is still to come counts.
    const isFirst = cause && effect === undefined && !['succeeded', 'skipped'].includes(task.status);
    const start = {
      ...piece.start,
      inputs,
      overrides,
      cause: isFirst ? 'first' : cause,
      cursor: outline.repeats && none,
    } as const;
    entries.push({ type: 'started', seq: idOf(piece), try: number, at: task.startedAt ?? run.startedAt, ...start });
    const next = task.status === 'round-ended' ? { outputs: task.outputs ?? {} } : task.completed && 'unusable';
    if (outline.repeats && piece === last && (cursor ?? next))
      add(piece, { type: 'round', cursor: { ...(cursor ? upgradeCursor(cursor) : none), ...(next && { next }) } });
    // Work that was done again has kept its first place in the order of undoing. An independent success needs none.
    const isSettled = outline.forEach?.independent && task.status === 'succeeded';
    const tookEffect = piece === first && effect !== undefined && !isSettled;
    const addEffect = (): unknown =>
      add(piece, { type: 'effect', attempt: task.launch?.key }, Math.min(seq, time.upTo(number, effect ?? 0)));
    if (tookEffect && !task.error) addEffect();
    if (hasEnded(task)) add(piece, { type: 'ended', ...endOf(task, seq, number), answer: instance.answers?.at(-1) });
    if (tookEffect && task.error) addEffect();
    if (task.resolved && !task.kept) add(piece, { type: 'confirmed' }, time.at(run.try, task.seq));
    const reason = step.heldBy === undefined ? piece === first && instance.pinned : heldBy(step.heldBy);
    if (reason) add(piece, { type: 'held', reason });
  }
  if (own && instance.block?.wrapUp && mainIsThrough(inside(place))) add(own, { type: 'effect' });

  // An instance had one cleanup, however often it ran.
  const window = own?.task.status === 'skipped' ? first : last;
  // A person's word on the work counts as later than a cleanup of an earlier try.
  const ended = (task: Partial<OldTask>): WorkFact => ({
    ...{ type: 'ended', phase: 'cleanup' },
    ...endOf({ finishedAt: run.startedAt, ...task }, idOf(window), run.try - 1),
  });
  if (window !== first) add(first, { type: 'waived' });
  if (instance.cleanupOwed) add(window, ended(failed('it failed in an earlier try')), idOf(window));
  else if (instance.cleanedUp) add(window, ended({}), idOf(window));
  else if (outline.kinds.cleanup && instance.started === undefined) add(window, { type: 'waived' });
  for (const phase of ['undo', 'cleanup'] as const) {
    const [task, piece] = [taskOf(instance, phase), phase === 'undo' ? first : window];
    const end = { ...endOf(task, time.at(run.try, task.seq), run.try), startedAt: task.startedAt };
    if (hasEnded(task)) add(piece, { type: 'ended', phase, ...end }, end.seq);
    if (task.waived && task.error) add(piece, { type: 'waived' });
  }
  // A retry had set out to do it again. A `once` step that only has another key now still counts for the old one.
  const isDropped = own ? false : overrides || (effect !== undefined && !cursor && instance.once === undefined);
  if (instance.forgotten) add(last, { type: 'forgotten' });
  else if (isDropped || (instance.missed?.itemRestarts && instance.once === undefined)) add(last, { type: 'dropped' });
  return { entries, work: own && idOf(own), undo: idOf(first), cleanup: idOf(window) };
}

const heldBy = (path: string): string => `the irreversible step "${path}" has started`;

/** Work that only says what a step once gave, or that it was undone, and is no piece of work itself. */
export function traceOf(id: number, end: End, undo?: End): Entry[] {
  return [
    { type: 'started', seq: id, try: end.try, at: 0 },
    { type: 'ended', work: id, ...end },
    ...(undo ? [{ type: 'ended', work: id, phase: 'undo', ...undo } as const] : []),
    { type: 'withdrawn', seq: id, work: id },
  ];
}
