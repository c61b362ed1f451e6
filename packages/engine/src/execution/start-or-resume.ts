// Takes one `run` command from its arrival to its result: the lock, admission, what came before, and the run itself.
import { KubestepError } from '@kubestep/base';
import type { PreparedWorkflow } from '@kubestep/workflow';
import { type Admission, lockOf, settlesFirst } from '../admission/admit.ts';
import { chooseRun, laterSuccess, type RunChoice } from '../admission/choice.ts';
import type { AdmissionInput } from '../admission/input.ts';
import { adviceFor, adviceLine } from '../model/advice.ts';
import type { Definition } from '../model/definition.ts';
import { openingEvents } from '../model/events.ts';
import { waitingOf } from '../model/questions.ts';
import type { RunState } from '../model/state.ts';
import { runningTasks, taskOf } from '../model/tree.ts';
import { inputOf } from '../storage/history.ts';
import { Journal } from '../storage/journal.ts';
import { isRunLock, type LockObservation } from '../storage/lock.ts';
import { carryPause } from '../storage/requests.ts';
import { RunReader } from '../storage/run-reader.ts';
import { AdmissionReader } from './admission-reader.ts';
import { drive } from './driver.ts';
import { StepEvaluator } from './evaluator.ts';
import { HeldLock, type LockRequest, lockWaiter } from './held-lock.ts';
import { Predecessors } from './predecessors.ts';
import { preflight } from './preflight.ts';
import { recall, runFinished } from './report.ts';
import { notify, now, refusalError, type Session } from './session.ts';

export interface RunCommand {
  workflow: PreparedWorkflow;
  request: AdmissionInput['request'];
  lockTimeout: number;
  parkAfter: number;
  /** Called once this runner drives a run. */
  onDriving(run: RunState): void;
}

export function startOrResumeRun(session: Session, command: RunCommand): Promise<void> {
  return new Runner(session, command).run();
}

const modes = { new: 'new', retry: 'retried', 'carry-on': 'carried-on' } as const;

class Runner {
  readonly #session: Session;
  readonly #command: RunCommand;
  readonly #reader: AdmissionReader;
  #preflight: Promise<void> | undefined;
  /** Set once the named run was announced as followed. */
  #followed: RunReader | undefined;

  constructor(session: Session, command: RunCommand) {
    this.#session = session;
    this.#command = command;
    this.#reader = new AdmissionReader(session, command.workflow, command.request);
  }

  async run(): Promise<void> {
    const { workflow, request, lockTimeout } = this.#command;
    const { runId } = request;
    for (;;) {
      const input = await this.#reader.read();
      const choice = chooseRun(input);
      if (runId !== undefined) this.#reader.seqAtArrival ??= input.stored.runs.get(runId)?.seq ?? 0;
      if (choice.type === 'refuse') throw refusalError(this.#session, choice.refusal);
      if (choice.type === 'recall' || (choice.type === 'report' && runId !== undefined))
        return this.#report(choice, laterSuccess(input.stored.history, runId ?? ''));
      await this.#check(choice);
      const id = 'run' in choice ? choice.run.id : this.#reader.fresh.id;
      const lock = lockOf(input, id);
      const wanted = { workflow: workflow.name, run: runId, until: Date.now() + lockTimeout };
      if (
        await HeldLock.hold(
          this.#session,
          lock,
          wanted,
          (held) => this.#underLock(held, id, wanted.until),
          this.#waiter(lock, id, wanted),
        )
      )
        return;
    }
  }

  async #check({ type }: RunChoice): Promise<void> {
    if (type !== 'new' && type !== 'retry') return;
    this.#preflight ??= preflight(this.#session, this.#command.workflow, this.#reader.fresh.id);
    await this.#preflight;
  }

  /** A named run that another runner drives is followed, for as long as it takes. */
  #waiter(lock: string, id: string, wanted: LockRequest): (observation: LockObservation) => Promise<boolean> {
    const session = this.#session;
    const { workflow, request } = this.#command;
    const wait = lockWaiter(session, lock, wanted);
    const reader = this.#followed ?? new RunReader(session.records, workflow.name, id);
    return async (observation) => {
      const { holder, alive } = observation;
      if (wanted.run === undefined) {
        if (!isRunLock(lock) || !alive) return wait(observation);
        this.#reader.liveRuns.add(id);
        return false;
      }
      const events = await reader.refresh(session.signal);
      const run = reader.loaded?.state;
      if (this.#followed) for (const event of events) session.emit(event);
      if (run?.result && run.seq !== this.#reader.seqAtArrival) return false;
      if (holder.workflow !== workflow.name || holder.run !== id || run?.result) return wait(observation);
      // Admission then refuses it.
      if (run && !request.retryFailed && inputOf(run) !== inputOf(workflow)) return false;
      for (const task of run ? runningTasks(run).map(taskOf) : [])
        if (task.status === 'running') session.records.retryUntil(task.launch.deadline);
      if (run && alive && !this.#followed) {
        this.#followed = reader;
        for (const event of openingEvents(run, 'followed', now())) session.emit(event);
      }
      return wait(observation, Number.POSITIVE_INFINITY);
    };
  }

  /** False if things have changed so that the command must be looked at anew. */
  async #underLock(held: HeldLock, id: string, until: number): Promise<boolean> {
    const { lock } = held;
    const predecessors = new Predecessors(held, this.#reader, this.#command.workflow.name, until);
    for (let isSettled = false; ; ) {
      const input = {
        ...(await this.#reader.read(lock)),
        isSettled,
        mayBeAlive: (run: RunState) => run.lock !== lock.name,
      };
      const admission = await this.#reader.admit(input, held.onceRecords);
      const { choice, refusals, unsettled } = admission;
      if (choice.type === 'recall' || (isRunLock(lock.name) && admission.id !== id)) return false;
      if (settlesFirst(admission, input)) {
        for (const run of unsettled) await predecessors.settle(run);
        isSettled = true;
      } else if (refusals[0]) {
        throw refusalError(this.#session, refusals[0]);
      } else if (choice.type === 'retry' && choice.run.untidy.size > 0) {
        // What its last runner left untidied goes first, while the steps are still where that runner had them.
        const journal = await held.claim(this.#reader.readerOf(choice.run));
        if (journal) await drive({ ...this.#session, emit: () => {} }, held, journal);
        this.#session.signal.throwIfAborted();
        this.#reader.seqAtArrival &&= journal?.state.seq;
      } else {
        await this.#check(choice);
        const { neighbours } = input.stored;
        for (const name of lock.unsettled)
          if (name !== input.workflow.name && !neighbours.some((run) => run.name === name)) lock.unsettled.delete(name);
        if (choice.type !== 'report') await predecessors.clear(admission, neighbours);
        const journal = await this.#open(held, admission);
        if (journal) await this.#driveToEnd(held, journal, admission);
        return journal !== undefined;
      }
    }
  }

  /** Undefined if the run is no longer as admission saw it. */
  async #open(held: HeldLock, { choice, definition, reopened, accepts }: Admission): Promise<Journal | undefined> {
    const { records, emit, signal } = this.#session;
    if (!('run' in choice)) {
      await held.lock.confirm();
      const place = { name: this.#command.workflow.name, namespace: records.store.namespace };
      return Journal.create(records, held.lock, {
        type: 'opened',
        ...this.#reader.fresh,
        ...place,
        definition: definition as Definition,
      });
    }
    const { seq } = choice.run;
    for (const event of (await this.#followed?.refresh(signal)) ?? []) emit(event);
    const journal = await held.claim(this.#reader.readerOf(choice.run));
    if (journal?.state.seq !== seq) return undefined;
    if (reopened) {
      // Its runner may have died before its `once` records told how it ended.
      await held.onceWriter(journal).syncAll();
      await carryPause(records, journal.state, reopened);
      await journal.replace(reopened);
    } else if (accepts) {
      journal.record({
        type: 'accepted',
        env: definition?.env ?? {},
        keep: [...(journal.state.keep ?? []), ...(definition?.keep ?? [])],
      });
    }
    return journal;
  }

  async #driveToEnd(held: HeldLock, journal: Journal, { choice, notes, warnings }: Admission): Promise<void> {
    const session = this.#session;
    const { workflow, parkAfter, onDriving } = this.#command;
    const run = journal.state;
    await held.publish(journal);
    // From here on, whoever takes the lock finds this run in the history and shuts this runner out of it.
    await held.lock.confirm(run.id);
    if (this.#followed) notify(session, 'its runner has left, so this one carries the run on');
    else
      for (const event of openingEvents(run, modes[choice.type as keyof typeof modes] ?? 'ended', now()))
        session.emit(event);
    for (const note of notes) notify(session, note);
    for (const warning of warnings) notify(session, warning, true);
    onDriving(run);
    const evaluator = new StepEvaluator(workflow, session.records.store.context);
    if (await drive(session, held, journal, { evaluator, parkAfter })) throw this.#park(run);
    if (session.signal.aborted && !run.result) return;
    await held.publish(journal);
    if (!run.result) throw new KubestepError('failed', 'the run has nothing left to do, yet has not ended');
    session.emit(runFinished(run, run.result));
  }

  #park(run: RunState): KubestepError {
    const { emit, formatCommand } = this.#session;
    const waiting = { questions: [], ...waitingOf(run), parked: true as const };
    emit({ type: 'run-parked', time: now(), waiting });
    const { keep = [], rerun = [] } = this.#command.request;
    const advice = [
      ...adviceFor(run),
      {
        text: 'Then carry on',
        command: { verb: 'run' as const, workflow: run.name, keep: [...keep], rerun: [...rerun] },
      },
    ];
    const what = waiting.questions.length > 0 ? 'an answer' : 'the end of its pause';
    return new KubestepError('waiting', `run ${run.id} is parked, and waits for ${what}`, {
      details: advice.map((way) => adviceLine(way, formatCommand)),
    });
  }

  async #report(choice: RunChoice, warning: string | undefined): Promise<void> {
    const session = this.#session;
    if (warning) notify(session, warning, true);
    if (choice.type === 'recall') return recall(session, this.#command.workflow.name, choice.entry);
    if (!('run' in choice) || !choice.run.result) return;
    for (const event of (await this.#followed?.refresh(session.signal)) ?? openingEvents(choice.run, 'ended', now()))
      session.emit(event);
    session.emit(runFinished(choice.run, choice.run.result));
  }
}
