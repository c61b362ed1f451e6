// Waiting for a person: where a pause takes hold, and the clocks that stand still meanwhile.
import { cleanupIsDue } from '../ledger/debts.ts';
import { isInFinally, owesCleanups } from './outcome.ts';
import type { Block, RunState, Step } from './state.ts';
import { blocksAround } from './tree.ts';

const hasOpenWindow = ({ outline, account }: Step): boolean =>
  outline.kinds.cleanup !== undefined && [...account.items.values()].some(({ works }) => works.some(cleanupIsDue));

/** A pause waits until each due cleanup has run. Otherwise an app that a step has scaled down would stay down. */
const pauseHoldsIn = (block: Block): boolean =>
  block.run.paused !== undefined &&
  blocksAround(block).every(({ steps, wrapUp }) => !wrapUp && !steps.some(hasOpenWindow));

export const isPaused = (step: Step): boolean => pauseHoldsIn(step.block) && !isInFinally(step);

/** Whether nothing in the block can move until a person acts. */
function onlyWaits(block: Block): boolean {
  const { working, betweenRounds, asking, failing } = block.tally;
  if (working > 0 || failing > 0 || block.halt || block.wrapUp || owesCleanups(block.run)) return false;
  return pauseHoldsIn(block) || (asking > 0 && betweenRounds === 0);
}

export const waitsForPerson = (run: RunState): boolean => !run.try.result && onlyWaits(run.root);

/** When the block's time is up, if its clock runs from `now` on. */
export const deadlineOf = ({ clock }: Block, now: number): number =>
  clock ? clock.deadline + now - (clock.stoppedAt ?? now) : Number.POSITIVE_INFINITY;

/** Stops or restarts the clock of a block. */
export function retime(block: Block, now: number): void {
  if (!block.clock || onlyWaits(block) === (block.clock.stoppedAt !== undefined)) return;
  block.clock = { deadline: deadlineOf(block, now), stoppedAt: block.clock.stoppedAt === undefined ? now : undefined };
  block.run.tally.changed.add(block);
}

/** The blocks whose timeout applies to a step, innermost first. */
export function timedBlocksOf({ outline, block }: Step): Block[] {
  if (outline.finally) return [];
  return [...(block.clock && !block.wrapUp ? [block] : []), ...(block.owner ? timedBlocksOf(block.owner.step) : [])];
}

export const isOverdue = (block: Block, now: number): boolean => !block.halt && now >= deadlineOf(block, now);
