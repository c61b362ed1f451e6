// The old changes that are about one task, and a person's word on one.
import { reachable } from '@kubestep/base';
import {
  blocksAround,
  cleanupIsDue,
  hasEnded,
  inside,
  instancesIn,
  itemsOf,
  mainIsThrough,
  type Place,
  phases,
  rootOf,
  stepOutcome,
  stepsOf,
  taskOf,
  verdictOf,
} from './tree.ts';
import type { OldAttempt, OldChange, OldInstance, OldRef, OldRun, OldTask } from './types.ts';

export function replayTask(run: OldRun, { instance, outline, step }: Place, change: OldChange): unknown {
  const ref = change.ref as OldRef;
  const { phase = 'do' } = ref;
  const task = taskOf(instance, phase);
  const { attempts, startedAt, launch } = task;
  const { seq } = run;
  const { at } = change;
  const set = (next: OldTask, marks: Partial<OldInstance> = {}): unknown =>
    Object.assign(instance, phase === 'do' && marks, { [phase]: next });
  const round = phase === 'do' && outline.repeats ? (instance.cursor?.round ?? 0) + 1 : undefined;
  const endAttempt = (outcome: OldAttempt['outcome'], discard?: true): void => {
    if (launch) run.untidy.push({ ref, launch, number: attempts, outcome, round, discard });
  };
  const effect = { effect: instance.effect ?? seq, ranIn: undefined, pinned: undefined };
  const { outputs = {}, inputs = '' } = task;
  const previous = instance.cursor?.outputs ?? {};
  const ended = { round: round ?? 0, outputs, inputs, seq };
  const losesCursor = Object.keys(outputs).length === 0 && Object.keys(previous).length > 0;
  const judged = task.status === 'round-ended' && !losesCursor ? { cursor: ended } : {};
  const begun = (): Partial<OldInstance> => ({
    ...{ once: change.once, inputs: change.inputs ?? instance.inputs, namespace: change.namespace },
    repeatDeadline: change.repeatDeadline ?? instance.repeatDeadline,
    started: hasEnded(taskOf(instance, 'cleanup')) ? seq : (instance.started ?? seq),
    cursor: change.cursor ? { ...change.cursor, seq } : instance.cursor,
    wave: instance.wave ?? step.wave,
    ranIn: instance.effect === undefined || outline.kinds.undo === undefined ? undefined : instance.ranIn,
    ...{
      cleanup: undefined,
      cleanedUp: undefined,
      cleanupOwed: undefined,
      forgotten: undefined,
      underminedBy: undefined,
    },
  });
  const waiting = {
    status: 'between-rounds' as const,
    nextAt: change.nextAt ?? at,
    since: at,
    attempts: 0,
    startedAt: startedAt ?? at,
  };
  switch (change.type) {
    case 'attempt-started':
      return set(
        { status: 'running', launch: change.launch, attempts: attempts + 1, startedAt: startedAt ?? at },
        begun(),
      );
    case 'checkpointed': {
      const marks = change.tookEffect
        ? effect
        : change.tookEffect === false && !instance.ranIn
          ? { effect: undefined }
          : {};
      return launch && set({ ...task, launch: { ...launch, checkpoint: change.data } }, marks);
    }
    case 'progressed':
      return set(task, { progress: change.progress });
    case 'stopping':
      return launch && set({ ...task, launch: { ...launch, stopping: change.reason } });
    case 'attempt-withdrawn':
      endAttempt('cancelled');
      return set({ ...(phase === 'do' && instance.cursor ? waiting : { status: 'pending' }), attempts: attempts - 1 });
    case 'attempt-failed': {
      const { error, retryAt, uncounted } = change;
      endAttempt('failed', round === undefined ? undefined : true);
      return set({
        status: 'retrying',
        error,
        retryAt,
        uncounted,
        attempts: attempts - (uncounted ? 1 : 0),
        startedAt,
      });
    }
    case 'round-ended':
      endAttempt('succeeded');
      return set({ status: 'round-ended', outputs: change.outputs, inputs: launch?.cursorInputs, attempts, startedAt });
    case 'round-continued':
      for (const one of run.untidy) if (JSON.stringify(one.ref) === JSON.stringify(ref)) one.discard = true;
      return set(waiting, change.unjudged ? { cursor: { ...ended, unjudged: { previous } } } : judged);
    case 'rounds-resumed':
      return set(waiting, begun());
    case 'round-restored': {
      const { unjudged, ...cursor } = instance.cursor ?? { ...ended, unjudged: undefined };
      const before = { ...cursor, round: cursor.round - 1, outputs: unjudged?.previous ?? {} };
      const restored = { outputs: cursor.outputs, inputs: cursor.inputs, attempts: 1, startedAt };
      return set({ status: 'round-ended', ...restored }, { cursor: before.round > 0 ? before : undefined });
    }
    default: {
      const { outcome, once = instance.once, namespace = instance.namespace } = change;
      const mayHaveActed =
        outline.undoEvenIfFailed && !['lost', 'skipped'].includes(outcome.status) && startedAt !== undefined;
      const tookEffect =
        !outline.group && (outcome.status === 'succeeded' || (outcome.completed && !outline.repeats) || mayHaveActed);
      if (outcome.status !== 'skipped') endAttempt(outcome.status as 'failed');
      return set(
        { ...outcome, attempts, startedAt, finishedAt: at, seq },
        { once, namespace, ...(tookEffect && effect), ...(!outcome.completed && judged) },
      );
    }
  }
}

export function replayResolution(run: OldRun, place: Place, change: OldChange): void {
  const { instance } = place;
  const { phase = 'do' } = change.ref as OldRef;
  const { status, outputs, attempts, startedAt } = taskOf(instance, phase);
  const succeeded = (change.as === 'succeeded') !== (phase === 'undo');
  const known = phase === 'do' && (status === 'succeeded' ? outputs : instance.cursor?.outputs);
  const outcome = succeeded
    ? { status: 'succeeded' as const, outputs: { ...known, ...change.outputs } }
    : {
        status: 'failed' as const,
        error: { code: 'failed' as const, message: 'marked as failed with kubestep resolve' },
      };
  const isHeldBack = (): boolean =>
    instancesIn(rootOf(run)).some((one) => phases.some((name) => one.instance[name]?.mayStillRun));
  const wasHeldBack = isHeldBack();
  instance[phase] = { ...outcome, attempts, startedAt, finishedAt: change.at, seq: run.seq, resolved: true };
  if (phase === 'do')
    Object.assign(instance, { underminedBy: undefined }, succeeded && { effect: instance.effect ?? run.seq });
  if (change.dropsCursor) instance.cursor = undefined;
  restate(place);
  if (run.result?.superseded) return;
  if (wasHeldBack && !isHeldBack() && owesWrapUp(run)) goOn(run, place);
  else if (run.result) run.result = { ...run.result, error: undefined, ...verdictOf(rootOf(run)), resolved: true };
}

function restate({ step, around }: Place): void {
  if (step.finishedAt !== undefined && step.startedAt !== undefined) step.status = stepOutcome(step);
  const { owner, block } = around;
  if (!owner || !hasEnded(taskOf(owner.instance))) return;
  const { status, error } = verdictOf(around);
  const { attempts, startedAt, finishedAt, seq } = taskOf(owner.instance);
  const outcome = error
    ? { status, error: { code: error.code, message: error.message } }
    : block.outputs || !owner.outline.group?.hasOutputs
      ? { status, outputs: block.outputs ?? {} }
      : {
          status: 'cancelled' as const,
          error: { code: 'failed' as const, message: 'its outputs have not been evaluated' },
        };
  owner.instance.do = { ...outcome, attempts, startedAt, finishedAt, seq };
  restate(owner);
}

function owesWrapUp(run: OldRun): boolean {
  const all = instancesIn(rootOf(run));
  const blocks = new Set(
    all.filter(({ around }) => around.owner?.instance.do?.status !== 'pending').map(({ around }) => around),
  );
  const lacksFinally = [rootOf(run), ...blocks]
    .flatMap(stepsOf)
    .some(({ outline, step }) => outline.finally && step.finishedAt === undefined);
  const lacksUndo = (place: Place): boolean =>
    !!place.outline.kinds.undo && place.instance.effect !== undefined && !place.instance.undo && !isPinned(place);
  const isUndoing = !!run.root.wrapUp?.undo && !all.some(({ instance }) => instance.undo?.error);
  return lacksFinally || all.some(cleanupIsDue) || (isUndoing && all.some(lacksUndo));
}

/** It is never undone, and nor is what its step needs. */
function pins(place: Place): boolean {
  const { outline, step, instance } = place;
  if (step.heldBy !== undefined || (outline.irreversible && instance.started !== undefined)) return true;
  const isThrough = instance.do?.status === 'succeeded' || (!!instance.block?.wrapUp && mainIsThrough(inside(place)));
  const inner = instance.block?.steps.flatMap(({ instances }) => instances) ?? [];
  return isThrough && (!!outline.forEach?.independent || inner.some((one) => one.cleanedUp ?? one.cleanup?.attempts));
}

function isPinned(place: Place): boolean {
  const { around, position, instance } = place;
  const needsIt = ({ outline }: Place): boolean =>
    [...reachable(outline.needs, (need) => around.outlines[need]?.needs ?? [])].includes(position);
  const later = stepsOf(around)
    .filter((one) => !one.outline.finally && needsIt(one))
    .flatMap(itemsOf);
  const isNeeded = later.some((one) => pins(one) || (one.instance.block && instancesIn(inside(one)).some(pins)));
  return !!instance.pinned || pins(place) || isNeeded || (!!around.owner && isPinned(around.owner));
}

function goOn(run: OldRun, place: Place): void {
  const reopen = ({ step }: Place): void => void Object.assign(step, { status: 'running', finishedAt: undefined });
  run.result = undefined;
  for (const around of blocksAround(place.around)) {
    const hasBegun = stepsOf(around).some(({ step, outline }) =>
      step.instances.some((one) =>
        phases.some((phase) => taskOf(one, phase).attempts > 0 && (phase !== 'do' || outline.finally)),
      ),
    );
    if (!hasBegun) {
      around.block.wrapUp = undefined;
      for (const one of stepsOf(around)) if (one.step.status === 'cancelled') reopen(one);
    }
    if (!around.owner) continue;
    around.owner.instance.do = { status: 'open', attempts: 1, startedAt: around.owner.instance.do?.startedAt };
    reopen(around.owner);
  }
}
