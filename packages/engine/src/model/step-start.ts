// A step begins: it gets an instance for each item, and in a reopened run takes over those of the earlier try.
import { groupBy, type Json } from '@kubestep/base';
import type { CarriedInstances, ChangeOf } from './changes.ts';
import { itemText } from './paths.ts';
import type { Instance, StepState, Task } from './state.ts';
import { countInstance, updateStep } from './tally.ts';
import { at, newInstance, pendingTask } from './tree.ts';

/** Matches earlier instances to the present items. `keys` are the present `once` keys. */
export function carriedInstances(
  earlier: readonly Instance[],
  items: readonly Json[] | undefined,
  keys: readonly (string | undefined)[] | undefined,
  identityOf: (item: unknown) => string = itemText,
): CarriedInstances {
  const byItem = groupBy(earlier, ({ item }) => identityOf(item));
  const matches = (items ?? [undefined]).map((item) => byItem.get(identityOf(item))?.shift());
  const isStale = ({ once }: Instance, key: string | undefined): boolean =>
    once !== undefined && key !== undefined && key !== once;
  return {
    from: matches.map((match) => match?.index ?? -1),
    stale: matches.flatMap((match, index) => (match && isStale(match, keys?.[index]) ? [match.index] : [])),
    retired: [...byItem.values()]
      .flat()
      .flatMap(({ started, effect, cursor, index }) => ((started ?? effect ?? cursor) === undefined ? [] : [index])),
  };
}

const leftTheList: Task = {
  status: 'skipped',
  outputs: {},
  reason: 'its item has left the list',
  attempts: 0,
  finishedAt: 0,
  seq: 0,
};

/** Such a task only stands in for a pending one. No task that was really skipped ended at time 0. */
export const hasLeftTheList = (task: Task): boolean => task.status === 'skipped' && task.finishedAt === 0;

export const isSkipped = (task: Task): boolean => task.status === 'skipped' && !hasLeftTheList(task);

export function applyEntering(step: StepState, { items, carried, onceKey, at: now }: ChangeOf<'step-entered'>): void {
  const earlier = step.instances;
  const stale = new Set(carried?.stale);
  const enter = (item: Json | undefined, index: number): Instance => {
    const old = earlier[carried?.from[index] ?? -1];
    if (!old) return newInstance(step, index, item);
    const { started, cleanup, ranIn, forced } = old;
    if (stale.has(old.index)) return { ...newInstance(step, index, item), started, cleanup, ranIn, forced };
    // Whether `once` still skips it is looked up again.
    const task = old.do.status === 'skipped' && (!old.block || old.retired) ? pendingTask : old.do;
    return Object.assign(old, { item, index, do: task, retired: undefined });
  };
  const retire = (old: Instance): Instance =>
    Object.assign(
      old,
      { retired: true },
      old.do.status === 'succeeded' || old.do.status === 'skipped' ? {} : { do: leftTheList },
    );
  updateStep(step, () => {
    for (const instance of earlier) countInstance(instance, -1);
    const retired = (carried?.retired ?? []).map((index) => at(earlier, index));
    step.instances = [...(items ?? [undefined]).map(enter), ...retired.map(retire)];
    Object.assign(step, { status: 'running', onceKey, startedAt: now });
    for (const [index, instance] of step.instances.entries()) countInstance(Object.assign(instance, { index }), 1);
    step.tally.next = 0;
  });
}
