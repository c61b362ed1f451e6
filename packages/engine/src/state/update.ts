import type { Instance, RunState, StepState, TaskRef } from './state.ts';
import { instanceAt, stepAt } from './tasks.ts';

export function withStep(state: RunState, step: number, news: Partial<StepState>): RunState {
  return { ...state, steps: state.steps.with(step, { ...stepAt(state, { step }), ...news }) };
}

export function withInstance(state: RunState, ref: TaskRef, news: Partial<Instance>): RunState {
  const instances = stepAt(state, ref).instances.with(ref.index, { ...instanceAt(state, ref), ...news });
  return withStep(state, ref.step, { instances });
}
