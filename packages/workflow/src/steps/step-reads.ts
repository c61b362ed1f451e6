import type { PreparedStep, Reads } from '../prepared.ts';

/** What decides whether a step runs and what it does. Its inner steps, its `undo` and its `cleanup` are left out. */
export function ownReads(step: PreparedStep): Reads[] {
  const parts = step.type === 'action' ? [step.body, step.once, step.repeat?.until] : [];
  return [step.when, step.items, step.namespace, ...parts].flatMap((part) => part?.reads ?? []);
}

/** What these steps read, with the steps inside them. */
export function readsOfSteps(steps: readonly PreparedStep[]): Reads[] {
  return steps.flatMap((step) => [
    ...ownReads(step),
    ...(step.type === 'group' ? [...readsOfSteps(step.steps), ...(step.outputs ? [step.outputs.reads] : [])] : []),
  ]);
}
