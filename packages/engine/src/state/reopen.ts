// What `--retry-failed` keeps of a run.
import { canonicalJson } from '../canonical-json.ts';
import type { Json } from '../json.ts';
import type { Instance, StepOutline, StepState } from './state.ts';
import { pendingTask } from './tasks.ts';

const fresh = (item: Json | undefined): Instance => ({
  item,
  do: pendingTask,
  undo: pendingTask,
  cleanup: pendingTask,
});

/**
 * Every step is pending again, and holds the results worth keeping. So the order of the graph still holds: a step
 * waits for one that is run again even if the step between them was kept.
 */
export function reopenSteps(outlines: readonly StepOutline[], earlier: readonly StepState[]): StepState[] {
  const byId = new Map(earlier.map((step) => [step.outline.id, step]));
  return outlines.map((outline) => {
    const old = byId.get(outline.id);
    const matches = old && !outline.finally && !old.outline.finally && !outline.forEach === !old.outline.forEach;
    return { outline, status: 'pending', instances: matches ? old.instances.map(keep) : [] };
  });
}

function keep(instance: Instance): Instance {
  const undone = instance.undo.status === 'succeeded';
  const cleanedUp = instance.cleanup.status === 'succeeded';
  // A cleanup that began and failed may have taken away part of what the step set up.
  const repeats = undone || (instance.cleanup.attempts > 0 && instance.once === undefined);
  return {
    ...fresh(instance.item),
    ...(instance.do.status === 'succeeded' && !repeats ? { do: instance.do } : {}),
    once: instance.once,
    started: cleanedUp ? undefined : instance.started,
    effect: undone ? undefined : instance.effect,
  };
}

/** The instances of a step that begins. Kept ones are matched by the value of their item. */
export function enterInstances(
  kept: readonly Instance[],
  items: readonly Json[] | undefined,
  onceKeys: readonly string[] | undefined,
): Instance[] {
  const byItem = new Map<string, Instance[]>();
  for (const instance of kept) {
    const key = canonicalJson(instance.item ?? null);
    byItem.set(key, [...(byItem.get(key) ?? []), instance]);
  }
  return (items ?? [undefined]).map((item, index) => {
    const old = kept.length > 0 ? byItem.get(canonicalJson(item ?? null))?.shift() : undefined;
    if (!old) return fresh(item);
    const keyChanged = old.once !== undefined && onceKeys !== undefined && onceKeys[index] !== old.once;
    return keyChanged ? { ...fresh(item), started: old.started } : old;
  });
}
