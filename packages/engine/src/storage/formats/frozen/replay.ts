// Replays a journal of format 2 by the rules that wrote it.
import { formatDuration } from '@kubestep/base';
import { reopenFormat1, translateFormat1 } from './format-1.ts';
import { replayResolution, replayTask } from './replay-task.ts';
import {
  type BlockPlace,
  blocksAround,
  cleanupIsDue,
  inside,
  instancesIn,
  itemsOf,
  mainIsThrough,
  newBlock,
  type Place,
  phases,
  placeAt,
  rootOf,
  stepsOf,
  taskOf,
} from './tree.ts';
import type { OldChange, OldInstance, OldRun, OldTask } from './types.ts';

export function replay(
  format: number,
  snapshot: OldRun | undefined,
  changes: readonly OldChange[],
): OldRun | undefined {
  let run = snapshot;
  for (const stored of changes) {
    if (!run) {
      if (stored.type !== 'opened') return undefined;
      const { id, uid, name, namespace = '', definition, at } = stored;
      const root = { ...newBlock(definition.steps), deadline: definition.timeout && at + definition.timeout };
      run = { ...definition, id, uid, name, namespace, root, seq: 1, startedAt: at, try: 1, past: {}, untidy: [] };
    } else if (stored.type === 'reopened') {
      run = reopenFormat1(run, stored);
    } else {
      const change = format === 1 ? translateFormat1(run, stored) : stored;
      const place = placeAt(run, change.ref ?? change);
      run.seq++;
      transform(run, place, change);
      for (const around of blocksAround(place.around)) retime(run, around, change.at);
    }
  }
  return run;
}

function transform(run: OldRun, place: Place, change: OldChange): unknown {
  const { step, instance, outline, around } = place;
  const { block } = around;
  const { seq } = run;
  const { at, error } = change;
  switch (change.type) {
    case 'step-entered':
      return enter(place, change);
    case 'step-skipped':
      return Object.assign(step, { status: 'skipped', finishedAt: at });
    case 'step-refused':
      return Object.assign(step, { status: 'failed', failure: { error, seq }, finishedAt: at });
    case 'step-ended':
      return Object.assign(step, { status: change.status, cutShort: change.cutShort, finishedAt: at });
    case 'wave-started':
      return Object.assign(step, { wave: change.wave });
    case 'group-opened':
      instance.block ??= newBlock(outline.group?.steps ?? []);
      instance.block.deadline = outline.group?.timeout && at + outline.group.timeout;
      instance.do = { status: 'open', attempts: 1, startedAt: at };
      return Object.assign(instance, { started: seq, namespace: change.namespace, wave: step.wave, ranIn: undefined });
    case 'asked':
    case 'answered':
    case 'question-dropped':
      return replayQuestion(seq, place, change);
    case 'released':
      return Object.assign(run, { untidy: run.untidy.filter(({ launch }) => launch.key !== change.key) });
    case 'halted':
      return Object.assign(block, { halt: { reason: change.reason, error, seq } });
    case 'wrapping-up':
      if (!around.owner && mainIsThrough(around)) run.through = true;
      return Object.assign(block, { wrapUp: { undo: change.undo, because: change.because } });
    case 'outputs-evaluated':
      return Object.assign(block, { outputs: change.outputs ?? {}, failure: error && { error, seq } });
    case 'cleanups-paid':
      return Object.assign(run, { owesCleanups: undefined });
    case 'cleanups-waived':
      return instancesIn(rootOf(run)).map(
        ({ instance: { cleanup } }) => cleanup?.error && Object.assign(cleanup, { waived: true }),
      );
    case 'paused':
    case 'resumed':
      return replayPause(run, change);
    case 'overtaken':
      return Object.assign(run, { overtakenBy: change.by });
    case 'accepted':
      return Object.assign(run, { env: change.env, keep: change.keep, overtakenBy: undefined });
    case 'forgotten':
      return Object.assign(instance, { forgotten: true });
    case 'resolved':
      return replayResolution(run, place, change);
    case 'finished':
      return Object.assign(run, { result: { ...change.result, finishedAt: at } });
    default:
      return replayTask(run, place, change);
  }
}

function enter({ step }: Place, { items, carried, onceKey, onceKeys, at }: OldChange): void {
  const earlier = step.instances;
  const stale = new Set(carried?.stale);
  const leftTheList: OldTask = { status: 'skipped', attempts: 0, finishedAt: 0 };
  const present = (items ?? [undefined]).map((item, index): OldInstance => {
    const from = carried?.from[index] ?? -1;
    const old = earlier[from];
    if (!old) return { item };
    const { started, cleanup, ranIn, forced } = old;
    if (stale.has(from)) return { item, started, cleanup, ranIn, forced };
    const task = old.do?.status === 'skipped' && (!old.block || old.retired) ? undefined : old.do;
    // In format 1, a result that was kept was taken as one for the present key.
    const once = old.once ?? (task?.status === 'succeeded' ? onceKeys?.[index] : undefined);
    return { ...old, item, once, do: task, retired: undefined };
  });
  const retired = (carried?.retired ?? []).map((index): OldInstance => {
    const old = earlier[index] as OldInstance;
    return { ...old, retired: true, do: ['succeeded', 'skipped'].includes(taskOf(old).status) ? old.do : leftTheList };
  });
  Object.assign(step, { instances: [...present, ...retired], status: 'running', onceKey, startedAt: at });
}

function replayQuestion(seq: number, { step, instance }: Place, change: OldChange): void {
  const { type, answer, at } = change;
  const asker = change.ref?.index === undefined ? step : instance;
  const { askedAt = at, expiresAt = at } = asker.question ?? {};
  const error = !answer
    ? { code: 'timeout' as const, message: `no one answered within ${formatDuration(expiresAt - askedAt)}` }
    : answer.rejected && {
        code: 'failed' as const,
        message: `rejected by ${answer.by}${answer.note ? `: ${answer.note}` : ''}`,
      };
  const keepsWork = change.undo ? undefined : true;
  asker.question = type === 'asked' ? change.question : undefined;
  if (answer) asker.answers = [...(asker.answers ?? []), answer];
  if (asker === step) {
    if (type === 'answered')
      Object.assign(step, error ? { failure: { error, seq, keepsWork } } : { wave: (step.wave ?? 0) + 1 });
  } else if (type === 'asked') {
    instance.do = { status: 'asking', attempts: 1, startedAt: at };
    Object.assign(instance, { inputs: change.inputs, started: seq, wave: step.wave, ranIn: undefined });
  } else if (type === 'answered') {
    const { by = '', at: when = '', note = '' } = answer ?? {};
    const outcome = error
      ? { status: 'failed', error, keepsWork }
      : { status: 'succeeded', outputs: { by, at: when, note } };
    instance.do = { ...outcome, attempts: 1, startedAt: instance.do?.startedAt, finishedAt: at, seq } as OldTask;
  } else {
    instance.do = undefined;
  }
}

const pauseHolds = (run: OldRun, place: BlockPlace): boolean =>
  !!run.paused &&
  blocksAround(place).every((around) => !around.block.wrapUp && !stepsOf(around).flatMap(itemsOf).some(cleanupIsDue));

function replayPause(run: OldRun, { type, by, at }: OldChange): void {
  const all = instancesIn(rootOf(run));
  for (const { instance, around } of type === 'resumed' ? all : []) {
    const { since } = taskOf(instance);
    if (since !== undefined && instance.repeatDeadline !== undefined && pauseHolds(run, around))
      instance.repeatDeadline += at - Math.max(since, run.paused?.at ?? 0);
  }
  run.paused = type === 'paused' ? { by, at } : undefined;
  for (const place of all) if (place.instance.do?.status === 'open') retime(run, inside(place), at);
}

const mayWait = (outlines: BlockPlace['outlines']): boolean =>
  outlines.some(
    ({ gate, forEach, group }) => gate || forEach?.waves?.includes('approve') || mayWait(group?.steps ?? []),
  );

function retime(run: OldRun, around: BlockPlace, now: number): void {
  const { block } = around;
  const { deadline, waitingSince } = block;
  if (deadline === undefined || (waitingSince === undefined && !run.paused && !mayWait(around.outlines))) return;
  const all = instancesIn(around);
  const statuses = new Set(all.flatMap(({ instance }) => phases.map((phase) => taskOf(instance, phase).status)));
  const isBusy = (['running', 'retrying', 'round-ended'] as const).some((status) => statuses.has(status));
  const asks = !statuses.has('between-rounds') && (statuses.has('asking') || all.some(({ step }) => step.question));
  const waits = !isBusy && !block.halt && !block.wrapUp && !run.owesCleanups && (asks || pauseHolds(run, around));
  if (waits === (waitingSince !== undefined)) return;
  Object.assign(block, { waitingSince: waits ? now : undefined, deadline: deadline + now - (waitingSince ?? now) });
}
