// A run's tree as a further try finds it: the steps of the present file, each holding its earlier instances.
import type { Definition, StepOutline } from './definition.ts';
import { outputsOf } from './outcome.ts';
import { pathOf } from './paths.ts';
import type { Block, Instance, PastTry, RunState, StepState } from './state.ts';
import { hasLeftTheList } from './step-start.ts';
import { latestCursor } from './tasks.ts';
import { emptyRunTally, newBlock, pendingTask, stepsIn } from './tree.ts';

export interface NextTry {
  /** Its instances are copies, with their tasks as they were. Its tallies are not counted. */
  run: RunState;
  /** The earlier node that each of its own stands for. */
  earlier: Map<Block | StepState | Instance, Block | StepState | Instance>;
}

const isSameStep = (a: StepOutline, b: StepOutline): boolean =>
  !a.finally === !b.finally && !a.forEach === !b.forEach && !a.group === !b.group;

export function nextTry(before: RunState, { steps, ...facts }: Definition, now: number): NextTry {
  const { id, uid, name, namespace, startedAt } = before;
  const results = stepsIn(before.root)
    .filter(({ status, outline }) => status !== 'pending' && !outline.finally)
    .map((step): [string, PastTry['results'][string]] => [
      pathOf(step),
      { status: step.status, outputs: outputsOf(step) },
    ]);
  const past = { ...before.past, [before.try]: { params: before.params, results: Object.fromEntries(results) } };
  const run = {
    ...facts,
    id,
    uid,
    name,
    namespace,
    startedAt,
    past,
    seq: before.seq + 1,
    try: before.try + 1,
    untidy: new Map(),
    tally: emptyRunTally(),
  } as RunState;
  const earlier: NextTry['earlier'] = new Map();

  const carryBlock = (old: Block, outlines: readonly StepOutline[], owner: Instance | undefined): Block => {
    const block = newBlock(run, owner, outlines);
    const byId = new Map(old.steps.map((step) => [step.outline.id, step]));
    earlier.set(block, old);
    for (const step of block.steps) {
      const match = byId.get(step.outline.id);
      if (!match || !isSameStep(match.outline, step.outline)) continue;
      earlier.set(step, match);
      step.heldBy = match.heldBy;
      step.onceKey = match.onceKey;
      step.instances = match.instances.map((instance) => carryInstance(instance, step));
    }
    return block;
  };
  const carryInstance = (old: Instance, step: StepState): Instance => {
    const hasRun = old.started !== undefined || old.do.status !== 'pending';
    const ranIn = old.ranIn ?? (hasRun ? { try: before.try, index: old.index, namespace: old.namespace } : undefined);
    const task = hasLeftTheList(old.do) ? pendingTask : old.do;
    const instance: Instance = { ...old, step, ranIn, do: task, cursor: latestCursor(old) };
    earlier.set(instance, old);
    if (old.block) instance.block = carryBlock(old.block, step.outline.group?.steps ?? [], instance);
    return instance;
  };
  run.root = carryBlock(before.root, steps, undefined);
  run.root.deadline = run.timeout === undefined ? undefined : now + run.timeout;
  return { run, earlier };
}
