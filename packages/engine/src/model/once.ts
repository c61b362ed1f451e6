// A `once` record outlives its run. It is a function of that run's state, so it can be written again after a crash.
import { canonicalJson, type Json, type Outputs } from '@kubestep/base';
import { mayRunAgain } from './debts.ts';
import { hadBadRound, isDone } from './outcome.ts';
import { formatPath, isNamedIn, itemText, outlinePathOf, type PathPart } from './paths.ts';
import type { Block, Cursor, Instance, StepState } from './state.ts';
import { isSkipped } from './step-start.ts';
import { blocksAround, hasEnded, runOf } from './tree.ts';
import { isHalfUndone, isUndone } from './undo.ts';

export interface OnceId {
  workflow: string;
  /** The path without items. */
  step: string;
  key: string;
  /** Undefined for a plain step, and for the record that sums up a step's items. */
  item?: Json | undefined;
  /** The text of the item of each group around the step, or null for a group with none. */
  within?: (string | null)[] | undefined;
  /** Unless it is the run's. */
  namespace?: string | undefined;
}

export type OnceStatus = 'running' | 'succeeded' | 'failed' | 'undone' | 'lost';

export interface OnceState {
  status: OnceStatus;
  outputs?: Outputs | undefined;
  /** With `lost`: the undone step that its result stood on. */
  underminedBy?: string | undefined;
  /** With `lost`: any run may do it again. */
  idempotent?: true | undefined;
  cursor?: Omit<Cursor, 'seq'> | undefined;
}

export interface OnceRecord extends OnceId, OnceState {
  run: string;
  runUid: string;
  /** When it got its status. Format 1 has none. */
  at?: string | undefined;
  /** A person has said how it stands, though a step that it ran on was undone. */
  resolved?: true | undefined;
  /** It sums up a step's items for `kubestep status`, and decides nothing. */
  summary?: true | undefined;
  /** The same, for a step that has since got items or a namespace, and whose own record must keep its meaning. */
  summarized?: Pick<OnceRecord, 'status' | 'run'> | undefined;
}

export function onceIdOf(
  instance: Pick<Instance, 'step' | 'item'>,
  key: string,
  namespace: string | undefined,
): OnceId {
  const { step, item } = instance;
  const groups = blocksAround(step.block)
    .flatMap(({ owner }) => owner ?? [])
    .reverse();
  const within = groups.map((group) => (group.step.outline.forEach ? itemText(group.item) : null));
  return {
    workflow: step.block.run.name,
    step: outlinePathOf(step),
    key,
    item,
    within: within.some((text) => text !== null) ? within : undefined,
    namespace,
  };
}

/** The same for two ids that mean the same. */
export const onceIdentity = ({ step, key, item, within, namespace }: OnceId): string =>
  canonicalJson([step, key, item === undefined ? null : itemText(item), within ?? null, namespace ?? null]);

export function partsOfOnce({ step, item, within = [] }: OnceId): PathPart[] {
  const ids = step.split('/');
  return ids.map((id, level) => ({
    id,
    item: level < ids.length - 1 ? (within[level] ?? undefined) : item === undefined ? undefined : itemText(item),
  }));
}

export const pathOfOnce = (id: OnceId): string => formatPath(partsOfOnce(id));

/** Whether the record leaves the work for another run to do. */
export const isOpenToAll = (record: OnceRecord | undefined): boolean =>
  record === undefined ||
  record.status === 'failed' ||
  record.status === 'undone' ||
  record.summary === true ||
  record.idempotent === true;

/** Whether the instance runs even if its record holds a result. */
export const isForced = (instance: Instance): boolean =>
  instance.forced === true || isNamedIn(runOf(instance).rerun, instance);

/** A success, or one that an undo has put in doubt. Only a forced instance may replace it. */
export const holdsResult = (record: OnceRecord | undefined): boolean =>
  record?.status === 'succeeded' || record?.underminedBy !== undefined;

/** `underminedBy` is the undone step that the instance ran on. */
export function onceStateOf(instance: Instance, underminedBy: string | undefined): OnceState {
  const { do: task, undo, step } = instance;
  if (isUndone(instance)) return { status: 'undone' };
  if (isHalfUndone(instance)) return { status: 'lost' };
  if (undo.status === 'running' || undo.status === 'retrying') return { status: 'running' };
  const outputs = hasEnded(task) && 'outputs' in task ? task.outputs : undefined;
  const isComplete = isDone(instance) || isSkipped(task);
  const { seq: _, ...position } = instance.cursor ?? {};
  const cursor =
    !isComplete && instance.cursor ? { ...(position as Cursor), spoilt: hadBadRound(instance) } : undefined;
  if (underminedBy !== undefined) return underminedState(instance, underminedBy, { outputs, cursor });
  if (task.status === 'lost') return { status: 'lost', idempotent: mayRunAgain(task, instance) || undefined, cursor };
  if (isComplete) return { status: 'succeeded', outputs };
  const isOver = hasEnded(task) || runOf(instance).result || (step.block.wrapUp && !step.outline.finally);
  return isOver ? { status: 'failed', cursor } : { status: 'running' };
}

export function underminedState(
  { step }: Instance,
  underminedBy: string,
  { outputs, cursor }: Pick<OnceState, 'outputs' | 'cursor'>,
): OnceState {
  return step.outline.idempotent ? { status: 'undone' } : { status: 'lost', underminedBy, outputs, cursor };
}

/** Whether `status --step` needs a record that sums the step up, since its own records are under other names. */
export const needsSummary = (step: StepState): boolean =>
  step.outline.forEach !== undefined ||
  step.instances.some(({ namespace }) => namespace !== undefined) ||
  blocksAround(step.block).some(({ owner }) => owner?.step.outline.forEach);

const worstFirst: OnceStatus[] = ['lost', 'running', 'failed', 'undone'];

/** How a step stands over all items of all groups around it. `ids` is its path, from the block on. */
export function summaryStatus(
  block: Block,
  [id, ...inner]: string[],
  statusOf: (instance: Instance) => OnceStatus,
): OnceStatus {
  const step = block.steps.find(({ outline }) => outline.id === id);
  const notReached = block.run.result || block.wrapUp || step?.finishedAt !== undefined ? 'failed' : 'running';
  if (!step || (step.startedAt === undefined && step.instances.length === 0))
    return step?.status === 'skipped' ? 'succeeded' : notReached;
  const statuses = new Set(
    step.instances.map((instance) => {
      if (instance.retired) return 'succeeded';
      if (inner.length > 0) return instance.block ? summaryStatus(instance.block, inner, statusOf) : notReached;
      return instance.do.status === 'pending' ? notReached : statusOf(instance);
    }),
  );
  return worstFirst.find((status) => statuses.has(status)) ?? 'succeeded';
}
