// Waiting for a person: where a pause takes hold, and the clocks that stand still meanwhile.
import { isInFinally } from './outcome.ts';
import type { Block, RunState, StepState } from './state.ts';
import { blocksAround } from './tree.ts';

/** A pause waits until each due cleanup has run. Otherwise an app that a step has scaled down would stay down. */
function pauseHoldsIn(block: Block): boolean {
  return (
    block.run.paused !== undefined &&
    blocksAround(block).every(({ tally, wrapUp }) => tally.cleanupsDue === 0 && !wrapUp)
  );
}

export const isPaused = (step: StepState): boolean => pauseHoldsIn(step.block) && !isInFinally(step);

/** Whether nothing in the block can move until a person acts. */
export function onlyWaits(block: Block): boolean {
  const { working, betweenRounds, asking, failing } = block.tally;
  if (working > 0 || failing > 0 || block.halt || block.wrapUp || block.run.owesCleanups) return false;
  return pauseHoldsIn(block) || (asking > 0 && betweenRounds === 0);
}

export const waitsForPerson = (run: RunState): boolean => !run.result && onlyWaits(run.root);

/** Stops or restarts the clock of a block. */
export function retime(block: Block, now: number): void {
  const { deadline, waitingSince } = block;
  if (deadline === undefined || onlyWaits(block) === (waitingSince !== undefined)) return;
  block.waitingSince = waitingSince === undefined ? now : undefined;
  block.deadline = deadline + now - (waitingSince ?? now);
  block.run.tally.changed.add(block);
}

/** The blocks whose timeout applies to a step, innermost first. */
export function timedBlocksOf({ outline, block }: StepState): Block[] {
  if (outline.finally) return [];
  const own = block.deadline === undefined || block.wrapUp ? [] : [block];
  return [...own, ...(block.owner ? timedBlocksOf(block.owner.step) : [])];
}

export const isOverdue = ({ deadline, waitingSince, halt }: Block, now: number): boolean =>
  deadline !== undefined && !halt && (waitingSince ?? now) >= deadline;
