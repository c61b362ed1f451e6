// Making, finding and walking the nodes of a run.
import type { Json } from '@kubestep/base';
import type { AskerRef, BlockRef, StepRef, TaskRef } from './changes.ts';
import type { StepOutline } from './definition.ts';
import type {
  Block,
  BlockTally,
  EndedTask,
  Instance,
  Phase,
  RunState,
  RunTally,
  StepState,
  StepTally,
  Task,
  TaskNode,
} from './state.ts';

export const phases: readonly Phase[] = ['do', 'undo', 'cleanup'];

export const pendingTask: Task = { status: 'pending', attempts: 0 };

export function at<T>(list: readonly T[], position: number): T {
  const entry = list[position];
  if (entry === undefined) throw new RangeError(`the run has nothing at position ${position}`);
  return entry;
}

export const emptyRunTally = (): RunTally => ({
  changed: new Set(),
  undoBlockers: new Set(),
  untidyFailures: new Map(),
  toTidy: [],
  askers: new Set(),
  instances: 0,
});

export const emptyBlockTally = (): BlockTally => ({
  main: 0,
  running: 0,
  through: 0,
  failing: 0,
  cleanupsDue: 0,
  working: 0,
  betweenRounds: 0,
  asking: 0,
});

export const emptyStepTally = (): StepTally => ({
  underWay: new Set(),
  claimed: new Set(),
  next: 0,
  listed: 0,
  failed: 0,
  fatal: 0,
  inWave: [],
  kept: 0,
});

export function newBlock(run: RunState, owner: Instance | undefined, outlines: readonly StepOutline[]): Block {
  const block: Block = { type: 'block', run, owner, steps: [], tally: emptyBlockTally() };
  block.tally.main = outlines.filter((outline) => !outline.finally).length;
  block.steps = outlines.map((outline, position) => ({
    type: 'step',
    block,
    position,
    outline,
    status: 'pending',
    instances: [],
    tally: emptyStepTally(),
  }));
  return block;
}

export function newInstance(step: StepState, index: number, item: Json | undefined): Instance {
  return { type: 'instance', step, index, item, do: pendingTask, undo: pendingTask, cleanup: pendingTask };
}

export const blockAt = (run: RunState, ref: BlockRef): Block =>
  (ref.in ?? []).reduce((block, [step, index]) => at(at(block.steps, step).instances, index).block as Block, run.root);
export const stepAt = (run: RunState, ref: StepRef): StepState => at(blockAt(run, ref).steps, ref.step);
export const instanceAt = (run: RunState, ref: Omit<TaskRef, 'phase'>): Instance =>
  at(stepAt(run, ref).instances, ref.index);
export const nodeAt = (run: RunState, ref: TaskRef): TaskNode => ({ instance: instanceAt(run, ref), phase: ref.phase });
export const askerAt = (run: RunState, { index, ...ref }: AskerRef): Instance | StepState =>
  index === undefined ? stepAt(run, ref) : instanceAt(run, { ...ref, index });

export const blockRef = ({ owner }: Block): BlockRef =>
  owner ? { in: [...(blockRef(owner.step.block).in ?? []), [owner.step.position, owner.index]] } : {};
export const stepRef = (step: StepState): StepRef => ({ ...blockRef(step.block), step: step.position });
export const taskRef = ({ instance, phase }: TaskNode): TaskRef => ({
  ...stepRef(instance.step),
  index: instance.index,
  phase,
});
export const askerRef = (asker: Instance | StepState): AskerRef =>
  asker.type === 'step' ? stepRef(asker) : { ...stepRef(asker.step), index: asker.index };

/** The step's own work, as opposed to its `undo` and `cleanup`. */
export const workOf = (instance: Instance): TaskNode => ({ instance, phase: 'do' });
export const taskOf = ({ instance, phase }: TaskNode): Task => instance[phase];
export const kindOf = ({ instance, phase }: TaskNode): string => instance.step.outline.kinds[phase] ?? '';
export const runOf = (instance: Instance): RunState => instance.step.block.run;

/** An `undo` or a `cleanup` acts where its step did. */
export function namespaceOf({ instance, phase }: TaskNode): string {
  const { namespace } = phase !== 'do' && instance.ranIn ? instance.ranIn : instance;
  return namespace ?? runOf(instance).namespace;
}

/** The block, and those around it. */
export function blocksAround(block: Block): Block[] {
  const blocks = [block];
  for (let owner = block.owner; owner; owner = owner.step.block.owner) blocks.push(owner.step.block);
  return blocks;
}

/** The group items around an instance, outermost first, and then the instance itself. */
export const lineageOf = (instance: Instance): Instance[] =>
  [instance, ...blocksAround(instance.step.block).flatMap(({ owner }) => owner ?? [])].reverse();

/** The nearest independent item that holds the instance, or is it. */
export const independentItemOf = (instance: Instance | undefined): Instance | undefined =>
  !instance || instance.step.outline.forEach?.independent ? instance : independentItemOf(instance.step.block.owner);

/** The instances that the step's present list has. They come first. */
export const listed = (step: StepState): Instance[] => step.instances.filter(({ retired }) => !retired);

export const needsOf = (step: StepState): StepState[] => step.outline.needs.map((need) => at(step.block.steps, need));

export const hasEnded = (task: Task): task is Task & EndedTask => 'finishedAt' in task;

export const wentWrong = (task: Task): task is Task & Extract<EndedTask, { error: unknown }> =>
  task.status === 'failed' || task.status === 'cancelled' || task.status === 'lost';

/** At any depth, in file order. */
export function stepsIn(block: Block, found: StepState[] = []): StepState[] {
  for (const step of block.steps) {
    found.push(step);
    if (step.outline.group) for (const { block: inner } of step.instances) if (inner) stepsIn(inner, found);
  }
  return found;
}

/** The instances of all steps that are not groups, at any depth. */
export const actionsIn = (block: Block): Instance[] =>
  stepsIn(block).flatMap((step) => (step.outline.group ? [] : step.instances));

export function findTasks(block: Block, test: (task: Task, phase: Phase, instance: Instance) => boolean): TaskNode[] {
  const found: TaskNode[] = [];
  for (const instance of actionsIn(block)) {
    for (const phase of phases) if (test(instance[phase], phase, instance)) found.push({ instance, phase });
  }
  return found;
}

export const runningTasks = (run: RunState): TaskNode[] => findTasks(run.root, (task) => task.status === 'running');
