// The changes that are about one task: its attempts, its rounds and its end.
import type { ChangeOf, StartFacts } from './changes.ts';
import type { AttemptRecord, Cursor, EndedAttempt, Instance, RunState, Task, TaskNode } from './state.ts';
import { touchAll, updateInstance } from './tally.ts';
import { hasEnded, newBlock, nodeAt, pendingTask, runOf, taskOf } from './tree.ts';

type TaskChange = ChangeOf<
  | 'group-opened'
  | 'attempt-started'
  | 'checkpointed'
  | 'progressed'
  | 'stopping'
  | 'attempt-withdrawn'
  | 'attempt-failed'
  | 'round-ended'
  | 'round-continued'
  | 'rounds-resumed'
  | 'round-restored'
  | 'task-ended'
>;

/** Under `repeat`: the round under way, or the next. */
export const roundOf = ({ instance, phase }: TaskNode): number | undefined =>
  phase === 'do' && instance.step.outline.repeats ? (instance.cursor?.round ?? 0) + 1 : undefined;

export function applyToTask(run: RunState, change: TaskChange): void {
  const node = nodeAt(run, change.ref);
  const { instance } = node;
  const task = taskOf(node);
  const { attempts, startedAt } = task;
  const { seq } = run;
  /** `marks` describe the step's own work, so an `undo` or a `cleanup` does not set them. */
  const set = (next: Task, marks: Partial<Instance> = {}): void =>
    updateInstance(instance, node.phase === 'do' ? { ...marks, do: next } : { [node.phase]: next });
  const setLaunch = (news: Partial<AttemptRecord>, marks?: Partial<Instance>): void => {
    if (task.status === 'running') set({ ...task, launch: { ...task.launch, ...news } }, marks);
  };

  switch (change.type) {
    case 'group-opened': {
      const { steps = [], timeout } = instance.step.outline.group ?? {};
      const block = instance.block ?? newBlock(run, instance, steps);
      block.deadline = timeout === undefined ? undefined : change.at + timeout;
      set(
        { status: 'open', attempts: 1, startedAt: change.at },
        { block, started: seq, namespace: change.namespace, wave: instance.step.wave, ranIn: undefined },
      );
      touchAll(block);
      break;
    }
    case 'attempt-started':
      set(
        { status: 'running', launch: change.launch, attempts: attempts + 1, startedAt: startedAt ?? change.at },
        startMarks(instance, change),
      );
      break;
    case 'checkpointed':
      setLaunch(
        { checkpoint: change.data },
        change.tookEffect === undefined
          ? {}
          : change.tookEffect
            ? effectMarks(instance)
            : instance.ranIn
              ? {}
              : { effect: undefined },
      );
      break;
    case 'progressed':
      instance.progress = change.progress;
      break;
    case 'stopping':
      setLaunch({ stopping: change.reason });
      if (task.status === 'running') run.tally.untidyFailures.set(task.launch.key, instance);
      break;
    case 'attempt-withdrawn':
      endAttempt(node, 'cancelled');
      set(
        node.phase === 'do' && instance.cursor
          ? { status: 'between-rounds', nextAt: change.at, since: change.at, attempts: attempts - 1, startedAt }
          : { status: 'pending', attempts: attempts - 1, startedAt: attempts > 1 ? startedAt : undefined },
      );
      break;
    case 'attempt-failed': {
      const { error, retryAt, uncounted } = change;
      endAttempt(node, 'failed', roundOf(node) !== undefined);
      set({ status: 'retrying', error, retryAt, uncounted, attempts: attempts - (uncounted ? 1 : 0), startedAt });
      break;
    }
    case 'round-ended': {
      const inputs = (task.status === 'running' && task.launch.cursorInputs) || '';
      endAttempt(node, 'succeeded');
      set({ status: 'round-ended', outputs: change.outputs, inputs, attempts, startedAt });
      break;
    }
    case 'round-continued':
      for (const ended of run.untidy.values()) if (ended.instance === instance) ended.discard = true;
      set(
        { status: 'between-rounds', nextAt: change.nextAt, since: change.at, attempts: 0, startedAt },
        change.unjudged ? { cursor: latestCursor(instance) } : cursorMarks(instance),
      );
      break;
    case 'rounds-resumed':
      set(
        {
          status: 'between-rounds',
          nextAt: change.at,
          since: change.at,
          attempts: 0,
          startedAt: startedAt ?? change.at,
        },
        startMarks(instance, change),
      );
      break;
    case 'round-restored': {
      const { unjudged, round, outputs, inputs, seq: ranAt } = instance.cursor as Cursor;
      const before = { round: round - 1, outputs: unjudged?.previous ?? {}, inputs, seq: ranAt };
      set(
        { status: 'round-ended', outputs, inputs, attempts: 1, startedAt },
        { cursor: round > 1 ? before : undefined },
      );
      break;
    }
    case 'task-ended': {
      const { outcome, once = instance.once, namespace = instance.namespace } = change;
      const { undoEvenIfFailed, repeats, group } = instance.step.outline;
      const hasBadOutputs = 'completed' in outcome && outcome.completed;
      const mayHaveActed =
        undoEvenIfFailed && outcome.status !== 'lost' && outcome.status !== 'skipped' && startedAt !== undefined;
      const tookEffect = !group && (outcome.status === 'succeeded' || (hasBadOutputs && !repeats) || mayHaveActed);
      if (outcome.status !== 'skipped') endAttempt(node, outcome.status);
      set(
        { ...outcome, attempts, startedAt, finishedAt: change.at, seq },
        { once, namespace, ...(tookEffect && effectMarks(instance)), ...(!hasBadOutputs && cursorMarks(instance)) },
      );
    }
  }
}

function startMarks(instance: Instance, change: StartFacts): Partial<Instance> {
  const { seq } = runOf(instance);
  const { once, inputs = instance.inputs, namespace, repeatDeadline = instance.repeatDeadline } = change;
  // The cleanup that an earlier try owed has run. Doing the step again makes it due again.
  const isPaid = hasEnded(instance.cleanup);
  return {
    ...{ once, inputs, namespace, repeatDeadline },
    started: isPaid ? seq : (instance.started ?? seq),
    cleanup: pendingTask,
    cursor: change.cursor ? { ...change.cursor, seq } : instance.cursor,
    wave: instance.wave ?? instance.step.wave,
    ranIn: instance.effect === undefined || instance.step.outline.kinds.undo === undefined ? undefined : instance.ranIn,
    ...{ cleanedUp: undefined, cleanupOwed: undefined, forgotten: undefined, underminedBy: undefined },
  };
}

/** A step that is done again keeps its place in the order of undoing, since later steps stand on it. */
function effectMarks(instance: Instance): Partial<Instance> {
  return { effect: instance.effect ?? runOf(instance).seq, ranIn: undefined, pinned: undefined };
}

/** The cursor after the round that has just ended. A round that gave nothing never resets it. */
function cursorMarks(instance: Instance): Partial<Instance> {
  if (instance.do.status !== 'round-ended' || losesCursor(instance)) return {};
  const { unjudged: _, ...cursor } = latestCursor(instance) as Cursor;
  return { cursor };
}

/** The cursor, with a round that has ended but that `until` has not seen. */
export function latestCursor(instance: Instance): Cursor | undefined {
  const { do: task, cursor: { round = 0, outputs: previous = {} } = {} } = instance;
  if (task.status !== 'round-ended') return instance.cursor;
  const { outputs, inputs } = task;
  return { round: round + 1, outputs, inputs, seq: runOf(instance).seq, unjudged: { previous } };
}

export const losesCursor = ({ do: task, cursor }: Instance): boolean =>
  task.status === 'round-ended' &&
  Object.keys(task.outputs).length === 0 &&
  Object.keys(cursor?.outputs ?? {}).length > 0;

function endAttempt(node: TaskNode, outcome: EndedAttempt['outcome'], discard = false): void {
  const task = taskOf(node);
  if (task.status !== 'running') return;
  const { untidy, tally } = runOf(node.instance);
  const { launch, attempts: number } = task;
  untidy.set(launch.key, { ...node, launch, number, outcome, round: roundOf(node), discard: discard || undefined });
  tally.toTidy.push(launch.key);
  if (outcome === 'succeeded') tally.untidyFailures.delete(launch.key);
  else tally.untidyFailures.set(launch.key, node.instance);
}
