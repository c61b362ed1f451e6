// Which effects an undo takes back, which it must leave, and which results it leaves without a footing.
import { inOrderOfNeeds, reachable } from '@kubestep/base';
import { isDone, mainStepsAreThrough } from './outcome.ts';
import { pathOf } from './paths.ts';
import type { Block, Instance, StepState, WrapUp } from './state.ts';
import { actionsIn, blocksAround, hasEnded, independentItemOf, needsOf, wentWrong } from './tree.ts';

const itemOfBlocker = (blocker: Instance | StepState): Instance | undefined =>
  independentItemOf(blocker.type === 'step' ? blocker.block.owner : blocker);

/** Whether a block whose main steps are over is to be undone. */
export function wrapUpOf(block: Block): WrapUp {
  if (mainStepsAreThrough(block)) return { undo: false };
  const own = independentItemOf(block.owner);
  const blockers = [...block.run.tally.undoBlockers].filter((blocker) => itemOfBlocker(blocker) === own);
  if (blockers.length === 0) return { undo: true };
  const isRejection = (blocker: Instance | StepState): boolean => blocker.type === 'step' || 'keepsWork' in blocker.do;
  return { undo: false, because: blockers.every(isRejection) ? 'rejected' : 'lost' };
}

export const undoApplies = (instance: Instance): boolean =>
  instance.step.outline.kinds.undo !== undefined && instance.effect !== undefined;

export const isUndone = (instance: Instance): boolean => instance.undo.status === 'succeeded';

export const isHalfUndone = ({ undo }: Instance): boolean => wentWrong(undo) && undo.attempts > 0 && !undo.resolved;

/** Why an instance, and all that its step needs, stays whatever happens. */
export interface Pin {
  reason: string;
  /** The path of the irreversible step, if that is the reason. It holds for all later tries. */
  irreversible?: string | undefined;
  /** It holds only until a person says how a step ended. */
  temporary?: true | undefined;
}

const irreversiblePin = (path: string): Pin => ({
  reason: `the irreversible step "${path}" has started`,
  irreversible: path,
});

function pinOfStep(step: StepState): Pin | undefined {
  if (step.heldBy !== undefined) return irreversiblePin(step.heldBy);
  const hasStarted = step.outline.irreversible && step.instances.some(({ started }) => started !== undefined);
  return hasStarted ? irreversiblePin(pathOf(step)) : undefined;
}

function pinOfInstance(instance: Instance, blocked: ReadonlySet<Instance | undefined>): Pin | undefined {
  const { step, block } = instance;
  const isThrough = instance.do.status === 'succeeded' || (block?.wrapUp !== undefined && mainStepsAreThrough(block));
  if (step.outline.forEach?.independent) {
    if (isThrough) return { reason: `an item of the independent step "${pathOf(step)}" has succeeded` };
    if (blocked.has(instance))
      return { reason: `an item of "${pathOf(step)}" was lost or not approved`, temporary: true };
  }
  const closedWindow =
    isThrough &&
    block?.steps.some(({ instances }) => instances.some(({ cleanup, cleanedUp }) => cleanedUp || cleanup.attempts > 0));
  return closedWindow ? { reason: `the group "${pathOf(step)}" has succeeded and run its cleanup` } : undefined;
}

const stronger = (a: Pin | undefined, b: Pin | undefined): Pin | undefined =>
  !a || (b?.irreversible !== undefined && a.irreversible === undefined) || (a.temporary && b) ? b : a;

/** The steps and instances in a block that are not to be undone. */
export function pinsIn(top: Block): Map<Instance | StepState, Pin> {
  const blocked = new Set([...top.run.tally.undoBlockers].map(itemOfBlocker));
  const pins = new Map<Instance | StepState, Pin>();
  const pin = (node: Instance | StepState, reason: Pin | undefined): void => {
    const chosen = stronger(pins.get(node), reason);
    if (!chosen || chosen === pins.get(node)) return;
    pins.set(node, chosen);
    for (const inner of node.type === 'step' ? node.instances : (node.block?.steps ?? [])) pin(inner, chosen);
  };
  /** Gives the pin that the block puts on what its group needs. */
  const visit = (block: Block): Pin | undefined => {
    const holders = new Map<StepState, Pin>();
    for (const step of block.steps) {
      let holds = pinOfStep(step);
      pin(step, holds);
      for (const instance of step.instances) {
        const own = pinOfInstance(instance, blocked);
        pin(instance, own ?? (instance.pinned === undefined ? undefined : { reason: instance.pinned }));
        holds = stronger(stronger(holds, own), instance.block && visit(instance.block));
      }
      if (holds && !step.outline.finally) holders.set(step, holds);
    }
    for (const [step, holds] of holders) {
      const unpinnedNeeds = (from: StepState): StepState[] =>
        needsOf(from).filter((need) => stronger(pins.get(need), holds) === holds);
      for (const need of reachable(unpinnedNeeds(step), unpinnedNeeds)) pin(need, holds);
    }
    return [...holders.values()].reduce(stronger, undefined);
  };
  const outer = blocksAround(top).map(
    ({ owner }) => owner && (owner.step.outline.irreversible ? pathOf(owner.step) : owner.step.heldBy),
  );
  const holder = outer.find((path) => path !== undefined);
  if (holder !== undefined) for (const step of top.steps) pin(step, irreversiblePin(holder));
  visit(top);
  return pins;
}

/** What is left to undo in a block, earliest effect first. An undo that fails ends all undoing around it. */
export function undosLeftIn(block: Block): Instance[] {
  const actions = actionsIn(block);
  const left = actions.filter((instance) => undoApplies(instance) && !hasEnded(instance.undo));
  if (left.length === 0 || actions.some(({ undo }) => wentWrong(undo))) return [];
  const pins = pinsIn(block);
  return left.filter((instance) => !pins.has(instance)).sort((a, b) => (a.effect ?? 0) - (b.effect ?? 0));
}

interface Undone {
  path: string;
  /** The earliest effect, and the latest undo. */
  from: number;
  until: number;
}

const merged = (a: Undone | undefined, b: Undone | undefined): Undone | undefined =>
  a && b ? { path: a.path, from: Math.min(a.from, b.from), until: Math.max(a.until, b.until) } : (a ?? b);

/**
 * The results that were made on top of one that has since been undone, each with the path of that step.
 * `aboutToBe` counts as undone too.
 */
export function underminedIn(top: Block, aboutToBe: ReadonlySet<Instance> = new Set()): Map<Instance, string> {
  const found = new Map<Instance, string>();
  forEachStanding(top, aboutToBe, (instance, under) => {
    const ranAt = isDone(instance) && hasEnded(instance.do) ? instance.do.seq : instance.cursor?.seq;
    const stoodOn = under && ranAt !== undefined && under.from < ranAt && ranAt < under.until ? under.path : undefined;
    const path = instance.underminedBy ?? stoodOn;
    if (path !== undefined) found.set(instance, path);
  });
  return found;
}

/** The instances that a retry was to run again and has not got to, each with the path of an undone step that it needs. */
export function pendingAfterUndo(top: Block): Map<Instance, string> {
  const found = new Map<Instance, string>();
  forEachStanding(top, new Set(), (instance, under) => {
    if (under && instance.do.status === 'pending' && instance.ranIn) found.set(instance, under.path);
  });
  return found;
}

/** Calls `note` for each instance that is not undone, with what is undone among the steps that it needs. */
function forEachStanding(
  top: Block,
  aboutToBe: ReadonlySet<Instance>,
  note: (instance: Instance, under: Undone | undefined) => void,
): void {
  const visit = (block: Block, outer: Undone | undefined): Undone | undefined => {
    const upTo = new Map<StepState, Undone | undefined>();
    let all: Undone | undefined;
    for (const step of inOrderOfNeeds(block.steps, needsOf)) {
      const under = step.outline.finally
        ? undefined
        : needsOf(step)
            .map((need) => upTo.get(need))
            .reduce(merged, outer);
      let own: Undone | undefined;
      for (const instance of step.instances) {
        if (instance.block) {
          own = merged(own, visit(instance.block, under));
        } else if (isUndone(instance) || aboutToBe.has(instance)) {
          const until = hasEnded(instance.undo) ? instance.undo.seq : Number.POSITIVE_INFINITY;
          own = merged(own, { path: pathOf(step), from: instance.effect ?? 0, until });
        } else {
          note(instance, under);
        }
      }
      upTo.set(step, merged(own, under));
      all = merged(all, own);
    }
    return all;
  };
  visit(top, undefined);
}
