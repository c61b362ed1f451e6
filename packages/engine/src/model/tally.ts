// Counts are kept up to date change by change, and each change notes the nodes that it bears on. So a decision about
// 10,000 items does not have to look at each.
import type { StepOutline } from './definition.ts';
import { cleanupIsDue, failsItsBlock, isThrough, startsNoMoreItems } from './outcome.ts';
import type { Block, Instance, RunState, StepState } from './state.ts';
import {
  at,
  blocksAround,
  emptyBlockTally,
  emptyRunTally,
  emptyStepTally,
  hasEnded,
  phases,
  wentWrong,
} from './tree.ts';

type Sign = 1 | -1;

function toggle<T>(set: Set<T>, member: T, sign: Sign): void {
  if (sign > 0) set.add(member);
  else set.delete(member);
}

/** An independent item that failed after it took effect is undone before it counts as over. */
export function undoesItself({ step: { outline, status }, do: task, undo, effect, pinned, block }: Instance): boolean {
  const hasFailed = task.status === 'failed' || task.status === 'cancelled';
  const mayUndo = outline.kinds.undo !== undefined && effect !== undefined && !pinned && !outline.irreversible;
  return (
    status === 'running' && outline.forEach?.independent === true && !block && hasFailed && mayUndo && !hasEnded(undo)
  );
}

export function countInstance(instance: Instance, sign: Sign): void {
  const { step, do: task } = instance;
  const { block, tally, outline } = step;
  const { run } = block;
  run.tally.instances += sign;
  if (cleanupIsDue(instance)) block.tally.cleanupsDue += sign;
  if (instance.question) toggle(run.tally.askers, instance, sign);
  for (const phase of phases) {
    const { status } = instance[phase];
    const isWorking = status === 'running' || status === 'retrying' || status === 'round-ended';
    const count = isWorking
      ? 'working'
      : status === 'between-rounds'
        ? 'betweenRounds'
        : status === 'asking' && 'asking';
    if (count) for (const around of blocksAround(block)) around.tally[count] += sign;
  }
  const isLost = !instance.block && phases.some((phase) => instance[phase].status === 'lost');
  if (isLost || ('keepsWork' in task && task.keepsWork && !outline.continueOnError))
    toggle(run.tally.undoBlockers, instance, sign);
  if (task.status === 'succeeded' && task.kept) tally.kept += sign;
  if (instance.retired) return;
  tally.listed += sign;
  if ((task.status !== 'pending' && !hasEnded(task)) || undoesItself(instance)) toggle(tally.underWay, instance, sign);
  if (task.status === 'failed' || (task.status === 'lost' && outline.forEach?.independent)) tally.failed += sign;
  else if (wentWrong(task)) tally.fatal += sign;
  if (instance.wave !== undefined && task.status !== 'pending' && task.status !== 'skipped') {
    tally.inWave[instance.wave] = (tally.inWave[instance.wave] ?? 0) + sign;
  }
  if (task.status === 'pending' && !tally.claimed.has(instance)) tally.next = Math.min(tally.next, instance.index);
}

function countStep(step: StepState, sign: Sign): void {
  const { block, outline } = step;
  if (step.question) {
    toggle(block.run.tally.askers, step, sign);
    for (const around of blocksAround(block)) around.tally.asking += sign;
  }
  if (step.failure?.keepsWork && !outline.continueOnError) toggle(block.run.tally.undoBlockers, step, sign);
  if (outline.finally) return;
  if (step.status === 'running') block.tally.running += sign;
  if (isThrough(step)) block.tally.through += sign;
  if (failsItsBlock(step)) block.tally.failing += sign;
}

export function updateStep(step: StepState, change: () => void): void {
  const { block } = step;
  const { changed } = block.run.tally;
  const [status, gaveUp, wasFailing] = [step.status, startsNoMoreItems(step), block.tally.failing > 0];
  countStep(step, -1);
  change();
  countStep(step, 1);
  changed.add(step);
  if (!gaveUp && startsNoMoreItems(step)) for (const instance of step.tally.underWay) changed.add(instance);
  if (wasFailing !== block.tally.failing > 0) touchAll(block);
  if (status === step.status) return;
  changed.add(block);
  for (const position of dependentsOf(step)) changed.add(at(block.steps, position));
}

export function updateInstance(instance: Instance, news: Partial<Instance>): void {
  updateStep(instance.step, () => {
    countInstance(instance, -1);
    Object.assign(instance, news);
    countInstance(instance, 1);
  });
  const { block } = instance.step;
  block.run.tally.changed.add(instance);
  const hasGoneWrong = phases.some((phase) => news[phase] && wentWrong(news[phase]));
  for (const around of blocksAround(block)) {
    if (hasGoneWrong) around.tally.agenda = undefined;
    if (around.wrapUp || around.run.owesCleanups) block.run.tally.changed.add(around);
  }
}

/** Notes the block, and all in it that is not over. */
export function touchAll(block: Block): void {
  const { changed } = block.run.tally;
  changed.add(block);
  for (const step of block.steps) {
    if (step.finishedAt === undefined) changed.add(step);
    for (const instance of step.tally.underWay) {
      changed.add(instance);
      if (instance.block) touchAll(instance.block);
    }
  }
}

/** Works out every tally of a tree that was read or built as a whole. */
export function recount(run: RunState): RunState {
  run.tally = emptyRunTally();
  const visit = (block: Block): void => {
    block.tally = { ...emptyBlockTally(), main: block.steps.filter(({ outline }) => !outline.finally).length };
    for (const step of block.steps) {
      step.tally = emptyStepTally();
      for (const instance of step.instances) {
        countInstance(instance, 1);
        if (instance.block) visit(instance.block);
        for (const task of phases.map((phase) => instance[phase])) {
          if (task.status === 'running' && task.launch.stopping)
            run.tally.untidyFailures.set(task.launch.key, instance);
        }
      }
      countStep(step, 1);
    }
  };
  visit(run.root);
  for (const [key, { outcome, instance }] of run.untidy)
    if (outcome !== 'succeeded') run.tally.untidyFailures.set(key, instance);
  return run;
}

/** The instance that is next to start, if any. */
export function nextPending({ tally, instances }: StepState): Instance | undefined {
  for (; tally.next < tally.listed; tally.next++) {
    const instance = at(instances, tally.next);
    if (instance.do.status === 'pending' && !tally.claimed.has(instance)) return instance;
  }
  return undefined;
}

/** Ends the claim that `decide` made for a start. */
export function unclaim(instance: Instance): void {
  const { tally, block } = instance.step;
  if (!tally.claimed.delete(instance)) return;
  if (instance.do.status === 'pending') tally.next = Math.min(tally.next, instance.index);
  block.run.tally.changed.add(instance.step);
}

const dependents = new WeakMap<StepOutline, number[]>();

/** The positions of the siblings that need the step. */
export function dependentsOf({ outline, block }: StepState): number[] {
  if (!dependents.has(outline)) {
    for (const sibling of block.steps) dependents.set(sibling.outline, []);
    for (const { outline: sibling, position } of block.steps) {
      for (const need of sibling.needs) dependents.get(at(block.steps, need).outline)?.push(position);
    }
  }
  return dependents.get(outline) ?? [];
}
