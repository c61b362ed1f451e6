// An old run as the lines of a present snapshot.
import type { StepStatus } from '@kubestep/workflow';
import type { Entry, StepEntry } from '../../../ledger/entries.ts';
import { itemKeys } from '../../../ledger/ledger.ts';
import type { TaskRef } from '../../../schedule/changes.ts';
import type { StepState } from '../../../schedule/state.ts';
import type { StoredBlock, StoredItemAccount, StoredLine, StoredStep, StoredTask } from '../stored-run.ts';
import { Timeline } from './timeline.ts';
import { type Converted, endOf, entriesOf, resultIn, traceOf } from './to-entries.ts';
import {
  type BlockPlace,
  blocksAround,
  hasEnded,
  inside,
  instancesIn,
  itemsOf,
  listed,
  mainIsThrough,
  outlinePath,
  type Place,
  placeAt,
  rootOf,
  stepOutcome,
  stepPath,
  stepsOf,
  taskOf,
} from './tree.ts';
import type { OldBlock, OldInstance, OldRun, OldStep, OldTask } from './types.ts';

export function linesOf(run: OldRun): StoredLine[] {
  const all = instancesIn(rootOf(run));
  const time = new Timeline(run);
  for (const { instance, outline } of all) if (instance.question ?? instance.answers) outline.gate = true;
  const upgrade = new Upgrade(time, new Set(all.map(({ instance }) => instance.missed?.differsAt)));
  const { lines: accounts } = upgrade.accounts(rootOf(run), 0);
  for (const place of all) upgrade.undermine(place);
  const root = upgrade.block(rootOf(run));
  for (const place of all) upgrade.addReversals(place, root);
  const { id, uid, name, namespace, file, digest, secretParams, lock, timeout, hasOutputs, origin, rerun, keep } = run;
  const { env = {}, params, steps, result, startedAt } = run;
  const seq = time.next(run.try);
  const same = { file, secretParams, lock, timeout, hasOutputs, env, startedAt };
  const tries = [
    // Of an earlier try, only the params were kept.
    ...Array.from({ length: run.try - 1 }, (_, position) => ({
      ...{ ...same, number: position + 1, digest: '' },
      ...{ params: run.past[position + 1]?.params ?? params, steps: position > 0 ? 0 : steps },
    })),
    {
      ...{ ...same, number: run.try, digest, params, steps: run.try > 1 ? 0 : steps, origin, rerun, keep, result },
      succeededAt: run.through && seq,
    },
  ];
  const untidy = run.untidy.flatMap(({ ref: { phase = 'do', ...item }, ...ended }) => {
    const converted = upgrade.of(placeAt(run, item).instance);
    const work = phase === 'do' ? (converted.work ?? converted.cleanup) : converted[phase];
    return work === undefined ? [] : [{ ...ended, work, ref: (phase === 'do' ? item : { work, phase }) as TaskRef }];
  });
  return [
    { id, uid, name, namespace, seq, tries },
    ...accounts,
    { root, paused: run.paused, overtakenBy: run.overtakenBy, untidy },
  ];
}

class Upgrade {
  readonly #time: Timeline;
  readonly #run: OldRun;
  readonly #instances = new Map<OldInstance, Converted & { key: string }>();
  readonly #blocks = new Map<OldBlock, StoredBlock>();
  /** By the path of a step: where its traces go. */
  readonly #traces = new Map<string, Entry[]>();

  /** The steps that an absent item has missed a change of. */
  readonly #changed: ReadonlySet<string | undefined>;

  constructor(time: Timeline, changed: ReadonlySet<string | undefined>) {
    this.#changed = changed;
    this.#time = time;
    this.#run = time.run;
  }

  of(instance: OldInstance): Converted & { key: string } {
    return this.#instances.get(instance) as Converted & { key: string };
  }

  /** `first` is the id of the earliest work in the block. */
  accounts(around: BlockPlace, depth: number): { lines: StoredLine[]; first: number | undefined } {
    const lines: StoredLine[] = [];
    let first: number | undefined;
    for (const place of stepsOf(around)) {
      const { step, outline } = place;
      const keys = itemKeys(outline.forEach && step.instances.map(({ item }) => item ?? null), outline.group);
      const isChanged = this.#changed.has(outlinePath(place));
      const cause = outline.group || outline.finally ? undefined : isChanged ? 'changed' : 'again';
      const items = itemsOf(place).map((one): [StoredItemAccount, ...StoredLine[]] => {
        const { instance, index } = one;
        const inner = instance.block && this.accounts(inside(one), depth + 1);
        const converted = { ...entriesOf(this.#time, one, cause, inner?.first), key: keys[index] as string };
        this.#instances.set(instance, converted);
        const id = converted.entries[0]?.seq;
        if (id !== undefined) first = Math.min(first ?? id, id);
        const item = outline.forEach && (instance.item ?? null);
        return [{ key: converted.key, depth, item, entries: converted.entries }, ...(inner?.lines ?? [])];
      });
      const traces: Entry[] = [];
      this.#traces.set(stepPath(place), traces);
      lines.push(
        { step: outline.id, depth, entries: this.#stepEntries(place, traces) },
        { key: 'traces', depth, entries: traces },
      );
      for (const item of items) for (const line of item) lines.push(line);
    }
    return { lines, first };
  }

  #stepEntries(place: Place, traces: Entry[]): StepEntry[] {
    const { step, outline } = place;
    const [time, last] = [this.#time, this.#run.try];
    const entries: StepEntry[] = [];
    const result = (seq: number, status: string, works: (number | null)[]): unknown =>
      entries.push({
        type: 'result',
        seq,
        status: status as StepStatus,
        works: outline.forEach ? works : (works[0] ?? null),
      });
    const instances = step.finishedAt !== undefined && step.startedAt === undefined ? [] : listed(step);
    const isKept =
      step.finishedAt === undefined && instances.length > 0 && instances.every((one) => hasEnded(taskOf(one)));
    const hasResult = isKept || step.finishedAt !== undefined;
    const status = isKept ? stepOutcome(step) : step.status;
    const each = instances.map((instance) => taskOf(instance).outputs ?? {});
    const present = hasResult && JSON.stringify({ status, outputs: outline.forEach ? each : (each[0] ?? {}) });
    const endedAt = instances
      .flatMap((one) => this.of(one).entries.filter((entry) => entry.type === 'ended' && !entry.phase))
      .reduce((latest, { seq }) => Math.max(latest, seq), 0);
    let from = 1;
    for (let number = 1; number < last; number++) {
      const given = resultIn(this.#run, number, stepPath(place));
      if (!given || (JSON.stringify(given) === present && endedAt < time.at(number + 1))) continue;
      const works = [given.outputs].flat().map((outputs) => {
        const id = time.next(from, 0);
        traces.push(...traceOf(id, endOf({ status: 'skipped', outputs }, id, from)));
        return id;
      });
      result(time.next(from, 0), given.status, works);
      from = number + 1;
    }
    const works = instances.map((one) => this.of(one).work ?? null);
    if (hasResult) result(Math.max(endedAt, time.at(from)), status, works);
    const seq = time.at(last);
    const hasItems = blocksAround(place.around).some(({ owner }) => owner?.outline.forEach) || outline.forEach;
    if (step.onceKey !== undefined && (hasItems || step.instances.some(({ namespace }) => namespace)))
      entries.push({ type: 'once-key', seq, key: step.onceKey });
    const passed = !outline.forEach?.waves?.includes('approve', step.wave ?? 0) || undefined;
    for (const answer of step.answers ?? []) entries.push({ type: 'answer', seq, try: last, answer, passed });
    return entries;
  }

  /** While an item was out of the list, only the path of the undone step under it was noted. */
  undermine({ instance }: Place): void {
    const { entries } = this.of(instance);
    const start = entries.findLast((entry) => entry.type === 'started');
    if (!start || instance.underminedBy === undefined) return;
    const [end, undo] = [endOf({}, start.seq - 1, start.try), endOf({}, start.seq + 1, start.try)];
    this.#traces.get(instance.underminedBy)?.push(...traceOf(this.#time.next(1, 0), end, undo));
  }

  block(around: BlockPlace): StoredBlock {
    const { deadline, waitingSince: stoppedAt, halt, wrapUp, outputs, failure } = around.block;
    const because = wrapUp?.because === 'rejected' ? 'not-yet' : wrapUp?.because;
    const stored: StoredBlock = {
      steps: stepsOf(around).map((place) => this.#step(place)),
      clock: deadline === undefined ? undefined : { deadline, stoppedAt },
      halt: halt && this.#renumbered(halt),
      wrapUp: wrapUp && (wrapUp.undo ? 'undo' : (because ?? (mainIsThrough(around) ? 'succeeded' : 'lost'))),
      outputs: failure ? this.#renumbered(failure) : outputs && { values: outputs },
    };
    this.#blocks.set(around.block, stored);
    return stored;
  }

  #renumbered<T extends { seq: number }>(fault: T): T {
    return { ...fault, seq: this.#time.at(this.#run.try, fault.seq) };
  }

  #step(place: Place): StoredStep {
    const { status, startedAt, finishedAt, cutShort, failure, wave, question, instances, owesApproval }: OldStep =
      place.step;
    const items = (startedAt === undefined ? [] : itemsOf(place))
      .filter(({ instance }) => !instance.retired)
      .map((one) => {
        const { wave: own, repeatDeadline: roundsEndAt, progress, block, cursor, question: asked } = one.instance;
        const { key, work } = this.of(one.instance);
        const old = taskOf(one.instance);
        const task = this.#task(
          old.status === 'between-rounds' && cursor?.unjudged ? { ...old, status: 'round-ended' } : old,
          work,
        );
        const isOpened = block && old.status !== 'pending' && !old.kept;
        return {
          key,
          wave: own,
          roundsEndAt,
          progress,
          task: asked && work !== undefined ? { status: 'asking' as const, work, question: asked } : task,
          block: isOpened ? this.block(inside(one)) : undefined,
        };
      });
    return {
      ...{ state: { status, startedAt, finishedAt, cutShort } as StepState, items, wave, question },
      failure: failure && {
        error: failure.error,
        seq: this.#renumbered(failure).seq,
        how: failure.keepsWork && 'not-yet',
      },
      filled: owesApproval && instances.filter((one) => one.do?.kept && one.do.status === 'succeeded').length,
    };
  }

  #task(task: OldTask, work: number | undefined): StoredTask | undefined {
    if (task.status === 'pending') return undefined;
    if (!hasEnded(task)) return { ...task, outputs: undefined, work } as StoredTask;
    return work ?? { status: 'ended', end: endOf(task, this.#time.at(this.#run.try, task.seq), this.#run.try) };
  }

  addReversals({ instance, around, outline, position, index }: Place, root: StoredBlock): void {
    for (const phase of ['undo', 'cleanup'] as const) {
      const [task, work] = [instance[phase], this.of(instance)[phase]];
      const wasWithdrawn = (): boolean =>
        this.#run.untidy.some(({ ref }) => ref.phase === phase && placeAt(this.#run, ref).instance === instance);
      if (!task || work === undefined || (task.status === 'pending' && !wasWithdrawn())) continue;
      const blocks = blocksAround(around)
        .map(({ block }) => block)
        .filter((block) => this.#blocks.has(block));
      const isAlone =
        phase === 'undo' && outline.forEach?.independent && taskOf(instance).error && !around.block.wrapUp;
      const home = isAlone
        ? around.block
        : blocks.find(({ wrapUp }) => (phase === 'undo' ? wrapUp?.undo : wrapUp && !instance.cleanupOwed));
      const block = (home && this.#blocks.get(home)) ?? root;
      block.reversals ??= [];
      block.reversals.push({
        work,
        phase,
        task: this.#task(task, work),
        item: isAlone ? [position, index] : undefined,
      });
    }
  }
}
