import { KubestepError, sleep } from '@kubestep/base';
import type { RecordName } from '@kubestep/workflow';
import { type Holder, isKnownDead } from './holder.ts';
import { type Records, type Stored, StoreSilent } from './records.ts';

export const lockSeconds = 15;
const renewEvery = 3000;
const lookEvery = 500;
/** A longer gap between two looks may be an outage, in which the holder could not renew either. */
const longestCountedGap = 2500;

export interface LockRecord {
  holder?: Holder | undefined;
  /** Differs on every renewal. No one compares it with a clock. */
  renewedAt: string;
  /** Workflows that have held the lock and may have left work running, owed or parked. */
  unsettled: string[];
}

export interface LockObservation {
  holder: Holder;
  /** It has renewed the lock since we first looked. */
  alive: boolean;
}

export const lockName = (name: string): RecordName => ({ kind: 'lock', group: name });

/** The lock of one run, for workflows with `lock: false`. No name that a workflow gives can hold a line break. */
export const runLock = (workflow: string, id: string): string => `${workflow}\n${id}`;

export const isRunLock = (name: string): boolean => name.includes('\n');

export function takenOver(): KubestepError {
  return new KubestepError('locked', 'this runner lost its lock, and another has taken over. It starts nothing more.');
}

/** A lock that is held. It keeps runners out of each other's way; what keeps a late one harmless is the journal. */
export class Lock {
  readonly name: string;
  readonly owner: string;
  /** The workflows to list as unsettled from the next write on. */
  readonly unsettled: Set<string>;
  readonly #records: Records;
  readonly #lost = new AbortController();
  readonly #renewing = new AbortController();
  #holder: Holder;
  #version: string;
  #turn: Promise<unknown> = Promise.resolve();

  private constructor(
    records: Records,
    name: string,
    holder: Holder,
    stored: Pick<Stored<LockRecord>, 'data' | 'version'>,
  ) {
    this.#records = records;
    this.#holder = holder;
    this.#version = stored.version;
    this.name = name;
    this.owner = holder.id;
    this.unsettled = new Set(stored.data.unsettled);
    void this.#keepRenewing();
  }

  /** Waits for the lock while `keepWaiting` says so. Silence is timed on this machine's own steady clock. */
  static async acquire(
    records: Records,
    name: string,
    me: Holder,
    signal: AbortSignal,
    keepWaiting: (observation: LockObservation) => Promise<boolean> | boolean,
  ): Promise<Lock | undefined> {
    let last: { version: string; at: number } | undefined;
    let silence = 0;
    let alive = false;
    for (;;) {
      const stored = await records.read<LockRecord>(lockName(name), signal);
      const other = stored?.data.holder;
      if (stored && other?.id === me.id) return new Lock(records, name, other, stored);
      const at = performance.now();
      silence = last && last.version === stored?.version ? silence + Math.min(at - last.at, longestCountedGap) : 0;
      alive ||= last !== undefined && last.version !== stored?.version;
      last = stored && { version: stored.version, at };
      if (!other || silence >= lockSeconds * 1000 || isKnownDead(other)) {
        const holder = { ...me, since: new Date(records.now()).toISOString() };
        const data = {
          holder,
          renewedAt: holder.since,
          unsettled: [...new Set([...(stored?.data.unsettled ?? []), me.workflow])],
        };
        const version = await records.write(lockName(name), data, stored?.version);
        if (version !== undefined) return new Lock(records, name, holder, { data, version });
      } else if (await keepWaiting({ holder: other, alive })) {
        await sleep(lookEvery, signal);
      } else {
        return undefined;
      }
    }
  }

  /** Aborted once another runner is found to hold the lock. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Proves that no one else has held the lock since it was taken. `run` tells waiters which run it is held for. */
  confirm(run = this.#holder.run): Promise<void> {
    this.#holder = { ...this.#holder, run };
    return this.#write(() => this.#holder);
  }

  /** Never fails: a lock that could not be freed passes on by itself. */
  async release(): Promise<void> {
    this.#renewing.abort();
    try {
      await this.#write(() => undefined);
      if (isRunLock(this.name)) await this.#records.remove(lockName(this.name), this.#version);
    } catch {}
  }

  async #keepRenewing(): Promise<void> {
    const { signal } = this.#renewing;
    while (!signal.aborted) {
      try {
        await sleep(renewEvery, signal);
        await this.#write(() => this.#holder);
      } catch (error) {
        if (signal.aborted || error instanceof StoreSilent) continue;
        return this.#lost.abort(error);
      }
    }
  }

  #write(holder: () => Holder | undefined): Promise<void> {
    const write = async (): Promise<void> => {
      for (;;) {
        const data: LockRecord = {
          holder: holder(),
          renewedAt: new Date(this.#records.now()).toISOString(),
          unsettled: [...this.unsettled],
        };
        const version = await this.#records.write(lockName(this.name), data, this.#version);
        if (version !== undefined) {
          this.#version = version;
          return;
        }
        const stored = await this.#records.read<LockRecord>(lockName(this.name));
        // A write that lost its reply shows as a conflict. Writing again could lose the next reply, without end.
        const isOwnWrite = JSON.stringify(stored?.data) === JSON.stringify(data);
        if (!stored || (!isOwnWrite && stored.data.holder?.id !== this.owner)) throw takenOver();
        this.#version = stored.version;
        if (isOwnWrite) return;
      }
    };
    const turn = this.#turn.then(write);
    this.#turn = turn.catch(() => {});
    return turn;
  }
}
