import type { Instance, RunState, StepState, TaskRef } from './state.ts';
import { retally } from './tally.ts';
import { instanceAt, stepAt } from './tasks.ts';

export function withStep(state: RunState, step: number, news: Partial<StepState>): RunState {
  return { ...state, steps: state.steps.with(step, { ...stepAt(state, { step }), ...news }) };
}

export function withInstance(state: RunState, ref: TaskRef, news: Partial<Instance>): RunState {
  const [step, before] = [stepAt(state, ref), instanceAt(state, ref)];
  const instances = step.instances.with(ref.index, { ...before, ...news });
  return withStep(state, ref.step, { instances, tally: retally(step.tally, instances, ref.index, before.do.status) });
}
