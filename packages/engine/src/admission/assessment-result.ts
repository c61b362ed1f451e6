// What admission has found out about each step and item.
import type { Json } from '@kubestep/base';
import type { PreparedStep } from '@kubestep/workflow';
import type { NextTry } from '../model/next-try.ts';
import type { Scopes } from '../model/scope.ts';
import type { Instance, StepState } from '../model/state.ts';
import type { AdmissionInput } from './input.ts';
import type { Fate } from './keep-or-rerun.ts';

export interface StepAssessment {
  step: StepState;
  prepared: PreparedStep;
  /** Whether its `if` holds. Undefined if only the run can tell. */
  wanted: boolean | undefined;
  /** Undefined for a step with no `forEach`, and for a list that only the run will know. */
  items: Json[] | undefined;
  /** For a list that is not known: the earlier items, and one that stands for any new. */
  entries: InstanceAssessment[];
  runs: boolean;
  /** What it gives may be other than what its readers ran with. */
  outputsMayChange: boolean;
  /** The path of the step, this one or one in it, that runs with other inputs. */
  differsAt: string | undefined;
}

export interface InstanceAssessment {
  instance: Instance;
  isKnown: boolean;
  fate: Fate;
  /** For a group. */
  inner?: StepAssessment[] | undefined;
  /** The present values, where they are known. */
  key?: string | undefined;
  namespace?: string | undefined;
  inputs?: { all: string; withoutImage: string } | undefined;
  hasChanged?: boolean | undefined;
}

/** What the steps before one, and the groups around it, mean for it. */
export interface Upstream {
  runs: boolean;
  differsAt: string | undefined;
  itemRestarts: boolean;
}

export interface AssessmentInput extends Pick<AdmissionInput, 'workflow' | 'request' | 'stored'> {
  next: NextTry;
  scopes: Scopes;
  /** By the earlier instance. */
  undermined: ReadonlyMap<Instance, string>;
  /** Nothing that has ended is looked at again. */
  carriesOn: boolean;
}

export const tryToEvaluate = <T>(evaluate: () => T): T | undefined => {
  try {
    return evaluate();
  } catch {
    // The run reports it, if it gets there.
    return undefined;
  }
};

/** No namespace has this name. */
export const unknownNamespace = '?';

/** Each step of an assessment, at any depth. */
export function allSteps(steps: readonly StepAssessment[], found: StepAssessment[] = []): StepAssessment[] {
  for (const step of steps) {
    found.push(step);
    for (const { inner } of step.entries) if (inner) allSteps(inner, found);
  }
  return found;
}
