import type { PreparedStep } from '@kubestep/workflow';
import type { StepAccount, Work } from '../ledger/ledger.ts';
import type { StepOutline } from '../ledger/outline.ts';
import type { Giving, Spot, Upstream } from './frame.ts';
import type { Judgement } from './judge.ts';

export interface StepPlan {
  prepared: PreparedStep;
  outline: StepOutline;
  account: StepAccount;
  /** Whether its `if` holds. Undefined if only the run can tell. */
  wanted: boolean | undefined;
  /** For a list that is not known: the earlier items, and one that stands for any new. */
  items: ItemPlan[];
  runs: boolean;
  giving: Giving;
  /** What it means for the steps that need it. */
  marks: Partial<Upstream>;
}

export interface ItemPlan extends Spot, Judgement {
  /** For a group. */
  inner?: StepPlan[];
  /** A step kind or a person is asked to do something for it. */
  runs: boolean;
}

/** Each step, at any depth. */
export function allSteps(steps: readonly StepPlan[], found: StepPlan[] = []): StepPlan[] {
  for (const step of steps) {
    found.push(step);
    for (const { inner } of step.items) if (inner) allSteps(inner, found);
  }
  return found;
}

/** The earlier work that these steps are to do again. */
export const droppedBy = (steps: readonly StepPlan[]): Work[] =>
  steps.flatMap(({ items }) =>
    items.flatMap(({ verdict }) =>
      verdict.action === 'run' && verdict.drops && !verdict.drops.gone ? verdict.drops : [],
    ),
  );
