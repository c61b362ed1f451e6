// What to do next about one node of a run. The runner asks for each node that a change has touched.
import { formatDuration } from '@kubestep/base';
import type { Change } from './changes.ts';
import { cleanupHasFailed, cleanupsLeftIn } from './debts.ts';
import { sizeOf } from './definition.ts';
import {
  haltOf,
  isThrough,
  mainStepsAreThrough,
  startsNoMoreItems,
  startsNoMoreSteps,
  stepOutcome,
  unstoppedTasks,
  verdictOf,
} from './outcome.ts';
import type { Block, Instance, Node, Outcome, StepState, TaskNode } from './state.ts';
import { nextPending, undoesItself } from './tally.ts';
import {
  actionsIn,
  askerRef,
  blockRef,
  hasEnded,
  independentItemOf,
  lineageOf,
  needsOf,
  runOf,
  stepRef,
  taskOf,
  taskRef,
  workOf,
} from './tree.ts';
import { undosLeftIn, wrapUpOf } from './undo.ts';
import { isOverdue, isPaused, timedBlocksOf } from './waiting.ts';

export type Action =
  | { type: 'record'; change: Change }
  | { type: 'wake'; at: number }
  /** The rest need the workflow file. `enter` evaluates a step's `if` and `forEach`. */
  | { type: 'enter'; step: StepState }
  | { type: 'start'; task: TaskNode }
  | { type: 'judge-round'; instance: Instance }
  | { type: 'evaluate-outputs'; block: Block }
  | { type: 'ask-for-wave'; step: StepState }
  | { type: 'expire'; asker: Instance };

const record = (change: Change): Action[] => [{ type: 'record', change }];

/** None means that the node waits for others. A `start` of a pending instance claims its place until `unclaim`. */
export function decide(node: Node, now: number): Action[] {
  const run = node.type === 'instance' ? runOf(node) : node.type === 'step' ? node.block.run : node.run;
  if (run.result) return [];
  if (run.owesCleanups && !run.root.wrapUp) return node === run.root ? runOwedCleanups(node, now) : [];
  if (node.type === 'block') return isOpen(node) ? decideBlock(node, now) : [];
  if (node.type === 'instance') return decideInstance(node, now);
  if (node.status === 'running') return advance(node, now);
  return mayEnter(node) && !node.outline.finally ? (overdue(node, now) ?? [{ type: 'enter', step: node }]) : [];
}

const isOpen = ({ owner }: Block): boolean => !owner || owner.do.status === 'open';

export function mayEnter(step: StepState): boolean {
  const { block, outline } = step;
  if (step.status !== 'pending' || !isOpen(block)) return false;
  return (
    outline.finally === true ||
    (!block.wrapUp && !startsNoMoreSteps(block) && !isPaused(step) && needsOf(step).every(isThrough))
  );
}

const mustStopStarting = (step: StepState): boolean =>
  startsNoMoreItems(step) || (!step.outline.finally && startsNoMoreSteps(step.block));

/** Whether an item that has begun gets no further attempt or round. */
export const getsNoMoreAttempts = ({ step }: Instance): boolean =>
  step.outline.forEach?.independent ? haltOf(step) !== undefined : mustStopStarting(step);

/** Asked again just before a start is stored, since getting ready takes a moment. */
export function mayStart({ instance, phase }: TaskNode, now: number): boolean {
  if (phase !== 'do') return true;
  const { step, do: task } = instance;
  if (overdue(step, now) || (task.status === 'pending' ? mustStopStarting(step) : getsNoMoreAttempts(instance)))
    return false;
  return task.status === 'retrying' || (!hasEnded(task) && !isPaused(step));
}

/** Nothing starts while work that went wrong is still being stopped. An independent item minds only its own. */
export function mustWaitForTidying({ instance }: TaskNode): boolean {
  const { untidyFailures } = runOf(instance).tally;
  const item = independentItemOf(instance);
  return item ? [...untidyFailures.values()].some((other) => lineageOf(other).includes(item)) : untidyFailures.size > 0;
}

export function timeoutOf(block: Block): Change {
  const limit = formatDuration((block.owner ? block.owner.step.outline.group?.timeout : block.run.timeout) ?? 0);
  const message = `the ${block.owner ? 'group' : 'run'} passed its timeout of ${limit}`;
  return { type: 'halted', ...blockRef(block), reason: 'timeout', error: { code: 'timeout', message } };
}

function overdue(step: StepState, now: number): Action[] | undefined {
  const block = timedBlocksOf(step).find((around) => isOverdue(around, now));
  return block && record(timeoutOf(block));
}

function decideBlock(block: Block, now: number): Action[] {
  if (block.wrapUp) return wrapUp(block, now);
  if (block.tally.running === 0 && (startsNoMoreSteps(block) || mainStepsAreThrough(block))) {
    return record({ type: 'wrapping-up', ...blockRef(block), ...wrapUpOf(block) });
  }
  if (isOverdue(block, now)) return record(timeoutOf(block));
  const isTimed = block.deadline !== undefined && block.waitingSince === undefined && !block.halt;
  return isTimed ? [{ type: 'wake', at: block.deadline as number }] : [];
}

function advance(step: StepState, now: number): Action[] {
  const { tally, outline, wave = -1 } = step;
  const isIdle = tally.underWay.size + tally.claimed.size === 0;
  if (mustStopStarting(step) || !nextPending(step)) {
    if (step.question) return record({ type: 'question-dropped', ref: askerRef(step) });
    if (!isIdle) return [];
    const status = stepOutcome(step);
    return record({
      type: 'step-ended',
      ...stepRef(step),
      status,
      cutShort: (status === 'failed' && haltOf(step) && true) || undefined,
    });
  }
  if (step.question || isPaused(step)) return [];
  const late = overdue(step, now);
  if (late) return late;
  let room = (outline.forEach?.maxParallel ?? 1) - tally.underWay.size - tally.claimed.size;
  const waves = outline.forEach?.waves;
  if (waves && wave < waves.length) {
    if (waves[wave] === 'approve') return [{ type: 'ask-for-wave', step }];
    const left = roomInWave(step, wave) - tally.claimed.size;
    if (left <= 0 && isIdle) return record({ type: 'wave-started', ...stepRef(step), wave: wave + 1 });
    room = Math.min(room, left);
  }
  const starts: Action[] = [];
  for (let next = nextPending(step); next && room-- > 0; next = nextPending(step)) {
    tally.claimed.add(next);
    starts.push({ type: 'start', task: workOf(next) });
  }
  return starts;
}

/**
 * Kept items use up no wave, so that a retry has a canary of its own. But before a gate that is still owed they do.
 * Otherwise each retry would start a further canary, until the whole list had run with no one asked.
 */
function roomInWave({ outline, tally, owesApproval }: StepState, wave: number): number {
  const waves = outline.forEach?.waves ?? [];
  const room = waves.map((size, position) =>
    size === 'approve' ? 0 : sizeOf(size, tally.listed) - (tally.inWave[position] ?? 0),
  );
  if (!owesApproval || !waves.includes('approve', wave + 1)) return room[wave] ?? 0;
  return room.slice(0, wave + 1).reduce((sum, places) => sum + places, -tally.kept);
}

function decideInstance(instance: Instance, now: number): Action[] {
  const { do: task, step, question, cursor } = instance;
  const end = (outcome: Outcome): Action[] => record({ type: 'task-ended', ref: taskRef(workOf(instance)), outcome });
  switch (task.status) {
    case 'retrying':
      if (!getsNoMoreAttempts(instance)) return overdue(step, now) ?? proceed(workOf(instance), now);
      return end({ status: task.error.code === 'lost' ? 'lost' : 'failed', error: task.error });
    case 'round-ended':
      return [{ type: 'judge-round', instance }];
    case 'between-rounds': {
      const last = `after round ${cursor?.round}`;
      if (getsNoMoreAttempts(instance)) {
        const { reason, error = { code: 'failed' as const, message: 'another step failed' } } = haltOf(step) ?? {};
        return end({
          status: reason === 'cancel' ? 'cancelled' : 'failed',
          error: { ...error, message: `stopped ${last}: ${error.message}` },
        });
      }
      if (isPaused(step)) return [];
      const at = Math.min(task.nextAt, instance.repeatDeadline ?? task.nextAt);
      return overdue(step, now) ?? (now < at ? [{ type: 'wake', at }] : [{ type: 'start', task: workOf(instance) }]);
    }
    case 'asking':
      if (getsNoMoreAttempts(instance)) return record({ type: 'question-dropped', ref: askerRef(instance) });
      if (question?.expiresAt === undefined) return [];
      return now < question.expiresAt
        ? [{ type: 'wake', at: question.expiresAt }]
        : [{ type: 'expire', asker: instance }];
    default:
      return undoesItself(instance) ? proceed({ instance, phase: 'undo' }, now) : [];
  }
}

function proceed(node: TaskNode, now: number): Action[] {
  const task = taskOf(node);
  if (task.status === 'running') return [];
  return task.status === 'retrying' && now < task.retryAt
    ? [{ type: 'wake', at: task.retryAt }]
    : [{ type: 'start', task: node }];
}

const byStart = (a: TaskNode, b: TaskNode): number => (a.instance.started ?? 0) - (b.instance.started ?? 0);

/** The next task of an agenda that is worked out once, and again after a failure. */
function nextOn(block: Block, tasks: () => TaskNode[]): { unsafe: boolean; next: TaskNode | undefined } {
  block.tally.agenda ??=
    unstoppedTasks(block).length > 0 ? { unsafe: true, tasks: [] } : { unsafe: false, tasks: tasks() };
  const { agenda } = block.tally;
  while (agenda.tasks.length > 0 && hasEnded(taskOf(agenda.tasks.at(-1) as TaskNode))) agenda.tasks.pop();
  return { unsafe: agenda.unsafe, next: agenda.tasks.at(-1) };
}

function runOwedCleanups(root: Block, now: number): Action[] {
  const { next } = nextOn(root, () =>
    cleanupsLeftIn(root)
      .filter(({ instance }) => instance.cleanupOwed)
      .sort(byStart),
  );
  if (next) return proceed(next, now);
  if (root.run.untidy.size > 0) return [];
  return record(
    actionsIn(root).some(cleanupHasFailed)
      ? { type: 'wrapping-up', undo: false, because: 'cleanup-owed' }
      : { type: 'cleanups-paid' },
  );
}

/** One at a time: each `undo`, latest first; each `cleanup`, latest first; then `finally`. */
function wrapUp(block: Block, now: number): Action[] {
  const { run, owner } = block;
  const hasOutputs = owner ? owner.step.outline.group?.hasOutputs : run.hasOutputs;
  if (hasOutputs && !block.outputs && mainStepsAreThrough(block)) return [{ type: 'evaluate-outputs', block }];
  const { unsafe, next } = nextOn(block, () => [
    ...cleanupsLeftIn(block).sort(byStart),
    ...(block.wrapUp?.undo ? undosLeftIn(block) : []).map((instance): TaskNode => ({ instance, phase: 'undo' })),
  ]);
  if (next) return proceed(next, now);
  const step = block.steps.slice(block.tally.main).find(({ finishedAt }) => finishedAt === undefined);
  if (step?.status === 'running') return [];
  if (step && !unsafe) return [{ type: 'enter', step }];
  if (owner) return record({ type: 'task-ended', ref: taskRef(workOf(owner)), outcome: groupOutcome(block) });
  return run.untidy.size === 0 && block.tally.working === 0
    ? record({ type: 'finished', result: verdictOf(block) })
    : [];
}

function groupOutcome(block: Block): Outcome {
  const { status, error } = verdictOf(block);
  const outputs = block.outputs ?? {};
  if (error) {
    // The failure itself is told where it happened. Here it is only named.
    const { code, message } = error;
    return { status: status as 'failed', error: { code, message } };
  }
  const didNothing = block.steps.every(({ outline, status: own }) => outline.finally || own === 'skipped');
  return didNothing
    ? { status: 'skipped', outputs, reason: 'each of its steps was skipped' }
    : { status: 'succeeded', outputs };
}
