import { untilAborted, withController } from '../connection/abort.ts';
import { connectionError, silenceError } from '../connection/api-error.ts';
import type { Cluster } from '../connection/cluster.ts';
import { send } from '../connection/send.ts';
import { Cursor } from './cursor.ts';
import { type Entry, LineSplitter } from './lines.ts';

export interface ReaderOptions {
  cluster: Cluster;
  path: string;
  container: string;
  from: string | undefined;
  signal: AbortSignal;
  emit(entry: Entry): void;
  backpressure?: (() => Promise<void> | undefined) | undefined;
}

export interface Read {
  mode: 'follow' | 'rest' | 'previous';
  /** How long the stream may be quiet. Time spent waiting for a slow consumer does not count. */
  patience(): number;
  /** For a container that still writes: stop at the lines from after the request. */
  upToNow?: boolean;
}

/** Reads one container's log, again and again, and delivers each line once. */
export class LogReader {
  /** When a stream last carried something, or the consumer last held it up. */
  lastActive = 0;
  readonly #options: ReaderOptions;
  readonly #cursor: Cursor;
  #unfinished: Entry[] = [];
  #rearm: (() => void) | undefined;
  #stop: (() => void) | undefined;

  constructor(options: ReaderOptions) {
    this.#options = options;
    this.#cursor = new Cursor(options.from);
  }

  /** Makes the read in progress ask its `patience` again. */
  reconsider(): void {
    this.#rearm?.();
  }

  interrupt(): void {
    this.#stop?.();
  }

  /** Gives up on completing the line that the last stream ended in. */
  flush(): void {
    for (const entry of this.#unfinished.splice(0)) this.#options.emit(entry);
  }

  /** Resolves when the server ends the stream. */
  read({ mode, patience, upToNow }: Read): Promise<void> {
    const { cluster, path, container, emit, backpressure } = this.#options;
    return withController(this.#options.signal, async (controller) => {
      const { signal } = controller;
      const splitter = new LineSplitter();
      let timer: NodeJS.Timeout | undefined;
      let held = false;
      let heard = 0;
      const stop = (): void => controller.abort(silenceError(cluster.server));
      const rearm = (): void => {
        clearTimeout(timer);
        const before = heard;
        // After a busy spell, timers run before the sockets have been read.
        if (!held) timer = setTimeout(() => setImmediate(() => heard === before && stop()), patience());
      };
      [this.#rearm, this.#stop] = [rearm, stop];
      rearm();
      const query = {
        container,
        timestamps: true,
        sinceTime: this.#cursor.rewind(),
        follow: mode === 'follow' || undefined,
        previous: mode === 'previous' || undefined,
      };
      try {
        const pool = mode === 'follow' ? 'streams' : 'calls';
        const response = await send(cluster, { method: 'GET', path, query }, { pool, signal });
        const now = Date.parse(response.headers.date ?? '') || Date.now();
        const end = upToNow ? new Date(now + 1000).toISOString() : '~';
        try {
          for await (const chunk of response) {
            heard++;
            for (const entry of splitter.push(chunk)) {
              if (entry.time > end) return;
              if (!this.#cursor.admit(entry.time)) continue;
              this.#unfinished.length = 0;
              emit(entry);
            }
            const room = backpressure?.();
            if (room) {
              held = true;
              clearTimeout(timer);
              await untilAborted(room, signal);
              held = false;
            }
            this.lastActive = performance.now();
            rearm();
          }
        } catch (error) {
          if (mode === 'follow') this.#unfinished = splitter.end();
          throw connectionError(cluster.server, error, true, true);
        }
        const tail = splitter.end();
        if (splitter.complaint && heard <= 1) throw new Error(splitter.complaint);
        // A follow can be ended in mid-line by anything on the way, so only a plain read proves that a line is whole.
        this.#unfinished = mode === 'follow' ? tail : tail.filter(({ time }) => this.#cursor.admit(time));
        if (mode === 'follow') return;
        this.flush();
        this.lastActive = performance.now();
      } finally {
        clearTimeout(timer);
        this.#rearm = this.#stop = undefined;
      }
    });
  }
}
