// Keeps the `once` records of a run in line with its state.
import {
  holdsResult,
  isForced,
  isOpenToAll,
  needsSummary,
  type OnceId,
  type OnceRecord,
  type OnceState,
  type OnceStatus,
  onceIdOf,
  onceStateOf,
  summaryStatus,
  underminedState,
} from '../model/once.ts';
import { outlinePathOf } from '../model/paths.ts';
import type { Block, Instance, StepState } from '../model/state.ts';
import { isSkipped } from '../model/step-start.ts';
import { actionsIn, hasEnded, listed, namespaceOf, stepsIn } from '../model/tree.ts';
import { pendingAfterUndo, underminedIn, undosLeftIn } from '../model/undo.ts';
import type { Journal } from './journal.ts';
import type { OnceRecords } from './once-records.ts';
import { inParallel } from './records.ts';

export class OnceWriter {
  readonly records: OnceRecords;
  readonly #journal: Journal;
  #undermined = new Map<Instance, string>();
  /** What an undo that is due will undermine. */
  readonly #threatened = new Set<Instance>();
  readonly #marked = new WeakMap<Block, Promise<void>>();

  constructor(records: OnceRecords, journal: Journal) {
    this.records = records;
    this.#journal = journal;
  }

  /** For an attempt whose start is stored. Gives the record of another run, if that stands in the way. */
  async claim(instance: Instance): Promise<OnceRecord | undefined> {
    let rival: OnceRecord | undefined;
    await this.#write(instance, (record) => {
      const forced = isForced(instance);
      // With `lock: false`, another run may have done further rounds since this one read the cursor.
      const isAhead = instance.step.outline.repeats && (record?.cursor?.round ?? 0) > (instance.cursor?.round ?? 0);
      const isFree = isOpenToAll(record) && (forced || !isAhead);
      rival = this.#isOwn(record) || isFree || (forced && holdsResult(record)) ? undefined : record;
      return !rival;
    });
    if (!rival && instance.once !== undefined) await this.#writeSummary(instance.step, () => 'running');
    return rival;
  }

  /** Brings the record of one instance up to date. */
  sync(instance: Instance): Promise<void> {
    const { do: task, undo } = instance;
    const isUntouched = task.startedAt === undefined && undo.attempts === 0;
    if (instance.forgotten || (isUntouched && isSkipped(task))) return Promise.resolve();
    // A result that was kept may have got its `once` only in this try.
    const mayBeNew = hasEnded(task) && task.kept === true;
    return this.#write(instance, (record) => {
      if (!record || record.summary) return !isUntouched;
      if (!this.#isOwn(record)) return mayBeNew && isOpenToAll(record);
      // A reopened run that has not got to the step again knows nothing new about it.
      return !isUntouched || record.status === 'running' || this.#undermined.has(instance);
    });
  }

  /** While a step is being undone, `status --step` must not report success for it, or for a step that needed it. */
  async beforeUndo(instance: Instance, block: Block): Promise<void> {
    if (!this.#marked.has(block)) this.#marked.set(block, this.#markDependentsRunning(block));
    await this.#marked.get(block);
    await this.sync(instance);
    if (instance.once !== undefined) await this.#writeSummary(instance.step, () => 'running');
  }

  async #markDependentsRunning(block: Block): Promise<void> {
    const threatened = [...underminedIn(block, new Set(undosLeftIn(block))).keys()].filter(
      ({ once }) => once !== undefined,
    );
    for (const instance of threatened) this.#threatened.add(instance);
    await inParallel(threatened, async (instance) => {
      await this.sync(instance);
      await this.#writeSummary(instance.step, () => 'running');
    });
  }

  /** Writes the records that sum up a step, and those inside it, once the step's items are known or have ended. */
  async summarize(steps: readonly StepState[]): Promise<void> {
    const byPath = new Map(
      steps
        .filter((step) => needsSummary(step) && sharedKeyOf(step) !== undefined)
        .map((step) => [outlinePathOf(step), step]),
    );
    const { root } = this.#journal.state;
    await inParallel([...byPath], ([path, step]) =>
      this.#writeSummary(step, (record) => {
        const status = summaryStatus(root, path.split('/'), (instance) => this.#stateOf(instance).status);
        // A run that never got to the step says nothing against an earlier one that did.
        const wasReached =
          step.startedAt !== undefined || step.instances.some(({ undo }) => undo.attempts > 0) || this.#isOwn(record);
        return wasReached && !(status === 'failed' && record?.status === 'succeeded' && !this.#hasLeftWork(path))
          ? status
          : undefined;
      }),
    );
  }

  #hasLeftWork(path: string): boolean {
    const isLeft = ({ do: task }: Instance): boolean => task.status !== 'skipped' && task.status !== 'succeeded';
    return stepsIn(this.#journal.state.root).some(
      (step) => step.startedAt !== undefined && outlinePathOf(step) === path && listed(step).some(isLeft),
    );
  }

  /** For the end of a run, and for a runner that takes one over. */
  async syncAll(): Promise<void> {
    const { root, result } = this.#journal.state;
    const instances = actionsIn(root).filter(({ once }) => once !== undefined);
    this.#undermined = instances.length > 0 ? underminedIn(root) : new Map();
    if (result) this.#threatened.clear();
    await inParallel(instances, (instance) => this.sync(instance));
    const pending = instances.some(({ ranIn }) => ranIn) ? [...pendingAfterUndo(root)] : [];
    await inParallel(pending, ([instance, path]) => this.#markUndermined(instance, path));
    await this.summarize(stepsIn(root));
  }

  #isOwn(record: OnceRecord | undefined): boolean {
    return record?.runUid === this.#journal.state.uid;
  }

  #stateOf(instance: Instance): OnceState {
    const state = onceStateOf(instance, this.#undermined.get(instance));
    return state.status === 'succeeded' && this.#threatened.has(instance) ? { status: 'running' } : state;
  }

  async #write(instance: Instance, mayWrite: (record: OnceRecord | undefined) => boolean): Promise<void> {
    if (instance.once === undefined) return;
    const { id: run, uid: runUid } = this.#journal.state;
    const id = this.#idOf(instance, instance.once);
    await this.#update(id, (record) =>
      mayWrite(record) ? { ...id, ...this.#stateOf(instance), run, runUid } : undefined,
    );
  }

  /** The run has dropped the result, to make it anew. So only the record tells whether there was one to undermine. */
  async #markUndermined(instance: Instance, path: string): Promise<void> {
    if (instance.once === undefined || instance.forgotten) return;
    await this.#update(this.#idOf(instance, instance.once), (record) =>
      record?.status === 'succeeded' && this.#isOwn(record) && !record.summary && !record.resolved
        ? { ...record, outputs: undefined, ...underminedState(instance, path, record) }
        : undefined,
    );
  }

  #idOf(instance: Instance, key: string): OnceId {
    const own = instance.undo.attempts > 0 ? namespaceOf({ instance, phase: 'undo' }) : instance.namespace;
    return onceIdOf(instance, key, own === this.#journal.state.namespace ? undefined : own);
  }

  async #writeSummary(
    step: StepState,
    statusOf: (summary: OnceRecord | undefined) => OnceStatus | undefined,
  ): Promise<void> {
    const key = needsSummary(step) ? sharedKeyOf(step) : undefined;
    if (key === undefined) return;
    const { id: run, uid: runUid, name: workflow } = this.#journal.state;
    const id = { workflow, step: outlinePathOf(step), key };
    await this.#update(id, (record) => {
      const isReal = record !== undefined && !isOpenToAll(record);
      const status = statusOf(isReal ? undefined : record);
      if (status === undefined) return undefined;
      return isReal ? { ...record, summarized: { status, run } } : { ...id, status, run, runUid, summary: true };
    });
  }

  /** The state is ahead of the store, so what is made of it is written only once the journal has caught up. */
  #update(id: OnceId, edit: (record: OnceRecord | undefined) => OnceRecord | undefined): Promise<void> {
    const afterFlush = async (record: OnceRecord | undefined): Promise<OnceRecord | undefined> => {
      const next = edit(record);
      if (next && JSON.stringify({ ...record, ...next }) !== JSON.stringify(record)) await this.#journal.flush();
      return next;
    };
    return this.records.update(id, afterFlush, () => this.#journal.confirm());
  }
}

/** A run of format 1 did not store the key that a step's items share. */
function sharedKeyOf(step: StepState): string | undefined {
  if (step.onceKey !== undefined || step.block.run.env) return step.onceKey;
  const keys = new Set(listed(step).flatMap(({ once }) => once ?? []));
  return keys.size === 1 ? [...keys][0] : undefined;
}
