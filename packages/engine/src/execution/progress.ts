// Turns a flood of counts into a rate and a time left, an event each second, and a write now and then.
import type { Progress, RunEvent } from '@kubestep/workflow';
import { asyncScheduler, auditTime, Subject, type Subscription, throttleTime } from 'rxjs';
import { progressEvent } from '../schedule/events.ts';
import type { Action } from '../schedule/state.ts';
import { itemRef } from '../schedule/tree.ts';
import type { Journal } from '../storage/journal.ts';

const showEveryMs = 1000;
const storeEveryMs = 10_000;
/** The rate is over about this long, so that it follows a backfill that is slowed down. */
const rateWindowMs = 60_000;

export interface Count {
  done: number;
  total?: number | undefined;
}

interface Sample {
  done: number;
  at: number;
}

interface Meter {
  samples: Sample[];
  reports: Subject<Progress>;
  subscription: Subscription;
  stored?: Progress;
}

/** Adds the count to the samples. A count that goes back is a new attempt or round, which starts from nothing. */
export function measure(samples: Sample[], { done, total }: Count, at: number): Progress {
  if (done < (samples.at(-1)?.done ?? 0)) samples.length = 0;
  while (at - (samples[1]?.at ?? at) > rateWindowMs) samples.shift();
  if (at - (samples.at(-1)?.at ?? Number.NEGATIVE_INFINITY) >= showEveryMs) samples.push({ done, at });
  const [first = { done, at }] = samples;
  const rate = at - first.at >= showEveryMs ? ((done - first.done) * 1000) / (at - first.at) : undefined;
  return {
    done,
    ...(total !== undefined && { total }),
    ...(rate !== undefined && { rate: Number(rate.toPrecision(4)) }),
    ...(rate && total !== undefined && total >= done ? { secondsLeft: Math.ceil((total - done) / rate) } : {}),
    at: new Date(at).toISOString(),
  };
}

export class ProgressMeters {
  readonly #journal: Journal;
  readonly #emit: (event: RunEvent) => void;
  readonly #meters = new Map<Action, Meter>();

  constructor(journal: Journal, emit: (event: RunEvent) => void) {
    this.#journal = journal;
    this.#emit = emit;
  }

  report(node: Action, count: Count): void {
    const meter = this.#meters.get(node) ?? this.#open(node);
    node.progress = measure(meter.samples, count, Date.now());
    meter.reports.next(node.progress);
  }

  /** Puts the last count into the next write, unless it is stored already. */
  store(node: Action): void {
    const meter = this.#meters.get(node);
    const { progress } = node;
    if (!meter || !progress || progress === meter.stored) return;
    meter.stored = progress;
    this.#journal.record({ type: 'progressed', ref: itemRef(node), progress }, { isAnnounced: true });
  }

  finish(node: Action): void {
    this.store(node);
    this.#meters.get(node)?.subscription.unsubscribe();
    this.#meters.delete(node);
  }

  close(): void {
    for (const node of this.#meters.keys()) this.finish(node);
  }

  #open(node: Action): Meter {
    const reports = new Subject<Progress>();
    const shown = reports.pipe(throttleTime(showEveryMs, asyncScheduler, { leading: true, trailing: true }));
    const subscription = shown.subscribe((progress) => this.#emit(progressEvent(node, progress)));
    subscription.add(reports.pipe(auditTime(storeEveryMs)).subscribe(() => this.store(node)));
    const meter = { samples: [], reports, subscription };
    this.#meters.set(node, meter);
    return meter;
  }
}
