// Carries out what `decide` says about each node that a change has touched.
import { after, onAbort } from '@kubestep/base';
import { Secrets } from '@kubestep/workflow';
import { Subject } from 'rxjs';
import type { Change } from '../model/changes.ts';
import { type Action, decide } from '../model/decide.ts';
import { startsNoMoreSteps } from '../model/outcome.ts';
import type { Node, Phase, StepState, TaskNode } from '../model/state.ts';
import { touchAll, unclaim } from '../model/tally.ts';
import { blocksAround, hasEnded, runningTasks, stepAt, stepsIn } from '../model/tree.ts';
import type { Journal } from '../storage/journal.ts';
import { askForWave } from './ask.ts';
import { Attempt } from './attempt.ts';
import type { DriverContext } from './driver-context.ts';
import type { StepEvaluator } from './evaluator.ts';
import { EventBuffer } from './event-buffer.ts';
import type { HeldLock } from './held-lock.ts';
import { Lookahead } from './lookahead.ts';
import { ProgressMeters } from './progress.ts';
import { RequestReader } from './request-reader.ts';
import type { Session } from './session.ts';
import { type Starter, startTask } from './start-task.ts';
import { tidy } from './tidy.ts';

export interface DriveOptions {
  /** With none, the run is only settled: the work under way is followed to its end, and nothing starts. */
  evaluator?: StepEvaluator | undefined;
  /** Milliseconds of waiting for a person, after which the runner leaves. */
  parkAfter?: number | undefined;
}

/** Resolves when the run has ended, when the session detaches, or with `parked`. */
export function drive(
  session: Session,
  held: HeldLock,
  journal: Journal,
  options: DriveOptions = {},
): Promise<'parked' | undefined> {
  return new Driver(session, held, journal, options).run();
}

class Driver {
  readonly #context: DriverContext;
  readonly #starter: Starter | undefined;
  readonly #requests: RequestReader;
  readonly #lockLost: AbortSignal;
  readonly #parkAfter: number;
  readonly #leaving = new AbortController();
  readonly #halts = new Subject<Change>();
  readonly #work = new Set<Promise<void>>();
  /** The nodes that have work in `#work`, by what it is. */
  readonly #busy: Record<Phase | 'question', Set<Node>> = {
    do: new Set(),
    undo: new Set(),
    cleanup: new Set(),
    question: new Set(),
  };
  readonly #timers = new Map<Node, () => void>();
  readonly #waiters = new Set<() => void>();
  #isFlushDue = false;
  #fatal: { error: unknown } | undefined;
  #wake = (): void => {};

  constructor(session: Session, held: HeldLock, journal: Journal, { evaluator, parkAfter }: DriveOptions) {
    const eventBuffer = new EventBuffer(session.emit);
    this.#context = {
      ...{ journal, evaluator, eventBuffer },
      session: { ...session, emit: eventBuffer.emit },
      once: held.onceWriter(journal),
      progress: new ProgressMeters(journal, eventBuffer.emit),
      secrets: evaluator?.secrets ?? new Secrets({}),
      leaving: this.#leaving.signal,
      halts: this.#halts,
      waitUntil: (test) => this.#waitUntil(test),
    };
    this.#starter = evaluator && { ...this.#context, evaluator, lookahead: new Lookahead(this.#context, evaluator) };
    this.#requests = new RequestReader(this.#context);
    this.#lockLost = held.lock.lost;
    this.#parkAfter = parkAfter ?? Number.POSITIVE_INFINITY;
  }

  async run(): Promise<'parked' | undefined> {
    const { session, journal, leaving, progress } = this.#context;
    Object.assign(journal, {
      onStored: session.emit,
      onFence: () => this.#requests.read(),
      onRecorded: (change: Change) => this.#noteChange(change),
    });
    const watching = this.#requests.watch((error) => this.#fail(error));
    watching.add(onAbort(session.signal, () => this.#leave()));
    watching.add(onAbort(this.#lockLost, () => this.#fail(this.#lockLost.reason)));
    let ending: 'parked' | undefined;
    try {
      // A new run can have no requests yet.
      if (journal.state.seq > 1) await this.#requests.read();
      journal.state.tally.toTidy = [...journal.state.untidy.keys()];
      for (const node of runningTasks(journal.state))
        this.#spawnTask(node, () => new Attempt(this.#context, node).attach());
      touchAll(journal.state.root);
      ending = await this.#loop();
      if (!leaving.aborted) await Promise.all([journal.flush(), this.#starter?.lookahead.close()]);
    } catch (error) {
      this.#fail(error);
    }
    const isDetached = leaving.aborted;
    this.#leave();
    await Promise.all([...this.#work, this.#starter?.lookahead.close()]);
    watching.unsubscribe();
    for (const cancel of this.#timers.values()) cancel();
    progress.close();
    Object.assign(journal, { onFence: async () => {}, onRecorded: () => {} });
    if (this.#fatal) throw this.#fatal.error;
    if (isDetached) await journal.flush().catch(() => {});
    return isDetached ? undefined : ending;
  }

  async #loop(): Promise<'parked' | undefined> {
    const { journal, leaving, evaluator } = this.#context;
    let waitingSince: number | undefined;
    while (!leaving.aborted) {
      this.#processChanges();
      const { result, paused, tally } = journal.state;
      const isIdle = this.#work.size === 0;
      const isWaiting = !result && (tally.askers.size > 0 || paused !== undefined);
      if (isIdle && (result || !evaluator || (this.#timers.size === 0 && !isWaiting))) return undefined;
      const onlyWaits = isIdle && isWaiting && [...this.#timers.keys()].every((node) => !this.#hasWorkAhead(node));
      waitingSince = onlyWaits ? (waitingSince ?? Date.now()) : undefined;
      const parkIn = (waitingSince ?? Number.POSITIVE_INFINITY) + this.#parkAfter - Date.now();
      if (parkIn > 0) await this.#nextWake(parkIn);
      else if (await this.#isStillWaiting()) return 'parked';
    }
    return undefined;
  }

  #hasWorkAhead(node: Node): boolean {
    return node.type === 'instance'
      ? node.do.status !== 'asking'
      : node.type === 'block' && (node.wrapUp !== undefined || node.run.owesCleanups === true);
  }

  async #isStillWaiting(): Promise<boolean> {
    const { journal } = this.#context;
    const { seq } = journal.state;
    await journal.flush();
    await this.#requests.read();
    return journal.state.seq === seq && journal.state.tally.changed.size === 0;
  }

  #nextWake(latest: number): Promise<void> {
    return new Promise((resolve) => {
      const cancel = Number.isFinite(latest) ? after(latest, resolve) : undefined;
      this.#wake = () => {
        cancel?.();
        resolve();
      };
    });
  }

  /** Acts on all that has changed, and on what that changes in turn. */
  #processChanges(): void {
    const { journal, progress } = this.#context;
    const { untidy, tally } = journal.state;
    for (const node of tally.changed) {
      tally.changed.delete(node);
      this.#timers.get(node)?.();
      this.#timers.delete(node);
      // The last count goes into the write that ends a step, a round or an attempt, since the runner may park after it.
      if (node.type === 'instance' && hasEnded(node.do)) progress.finish(node);
      else if (node.type === 'instance' && node.do.status !== 'running') progress.store(node);
      for (const action of decide(node, Date.now())) this.#act(node, action);
    }
    for (const ended of tally.toTidy.splice(0).flatMap((key) => untidy.get(key) ?? []))
      this.#spawn(() => tidy(this.#context, ended));
    for (const retest of this.#waiters) retest();
    this.#starter?.lookahead.dropWhere((step) => step.finishedAt !== undefined || startsNoMoreSteps(step.block));
    if (this.#isFlushDue) journal.flush().catch((error: unknown) => this.#fail(error));
    this.#isFlushDue = false;
  }

  #act(node: Node, action: Action): void {
    if (action.type === 'record') {
      this.#record(node, action.change);
    } else if (this.#starter) {
      this.#actWithFile(node, action, this.#starter);
    } else {
      // Nothing starts without the file. `unclaim` marks the step as changed, which would repeat this decision for ever.
      if (action.type === 'start') unclaim(action.task.instance);
      if (node.type === 'step') this.#context.journal.state.tally.changed.delete(node);
    }
  }

  #actWithFile(node: Node, action: Action, starter: Starter): void {
    const { evaluator } = starter;
    if (action.type === 'wake')
      this.#timers.set(
        node,
        after(action.at - Date.now(), () => this.#touch(node)),
      );
    if (action.type === 'enter') this.#record(node, evaluator.enter(action.step));
    if (action.type === 'judge-round') this.#record(node, evaluator.judgeRound(action.instance));
    if (action.type === 'evaluate-outputs') this.#record(node, evaluator.outputsOf(action.block));
    if (action.type === 'start') this.#spawnTask(action.task, () => startTask(starter, action.task));
    if (action.type === 'ask-for-wave') this.#spawnFor('question', node, () => askForWave(starter, action.step));
    if (action.type === 'expire') this.#spawnFor('question', node, () => this.#requests.expire(action.asker));
  }

  #record(node: Node, change: Change): void {
    const { journal, once } = this.#context;
    journal.record(change);
    journal.state.tally.changed.add(node);
    if (change.type !== 'step-ended') return;
    const step = stepAt(journal.state, change);
    // The steps in a fleet are summed up when the fleet ends, and not once for each of its items.
    if (blocksAround(step.block).some(({ owner }) => owner?.step.outline.forEach)) return;
    const inner = step.instances.reduce(
      (found: StepState[], { block }) => (block ? stepsIn(block, found) : found),
      [step],
    );
    if (inner.some(({ onceKey }) => onceKey !== undefined)) this.#spawn(() => once.summarize(inner));
  }

  #noteChange(change: Change): void {
    // That work was tidied away can wait for the next write: after a crash it is only tidied again.
    if (change.type !== 'released') this.#isFlushDue = true;
    if (change.type === 'halted') this.#halts.next(change);
    this.#wake();
  }

  #touch(node: Node): void {
    this.#context.journal.state.tally.changed.add(node);
    this.#wake();
  }

  #waitUntil(test: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const retest = (): void => {
        if (!this.#leaving.signal.aborted && !test()) return;
        this.#waiters.delete(retest);
        resolve();
      };
      this.#waiters.add(retest);
      retest();
    });
  }

  #spawnTask({ instance, phase }: TaskNode, work: () => Promise<void>): void {
    this.#spawnFor(phase, instance, work, () => {
      unclaim(instance);
      if (phase !== 'do') for (const block of blocksAround(instance.step.block)) this.#touch(block);
    });
  }

  /** Does nothing if the node has such work already. It is decided about again once that has ended. */
  #spawnFor(what: Phase | 'question', node: Node, work: () => Promise<void>, afterwards?: () => void): void {
    const busy = this.#busy[what];
    if (busy.has(node)) return;
    busy.add(node);
    this.#spawn(work, () => {
      busy.delete(node);
      afterwards?.();
      this.#touch(node);
    });
  }

  #spawn(work: () => Promise<void>, afterwards?: () => void): void {
    if (this.#leaving.signal.aborted) return;
    const done: Promise<void> = work()
      .catch((error: unknown) => this.#fail(error))
      .then(() => {
        this.#work.delete(done);
        afterwards?.();
        this.#wake();
      });
    this.#work.add(done);
  }

  #fail(error: unknown): void {
    // A store that is slow while the runner detaches is no failure of the run.
    if (!this.#context.session.signal.aborted) this.#fatal ??= { error };
    this.#context.session.records.shortenTimeouts();
    this.#leave();
  }

  #leave(): void {
    this.#leaving.abort();
    for (const retest of this.#waiters) retest();
    this.#wake();
  }
}
