import type { Readable } from 'node:stream';
import { setImmediate as afterPendingReads } from 'node:timers/promises';
import { sleep, untilAborted, withController } from '@kubestep/base';

const longestLine = 64 * 1024;
const linesKept = 20;
const longestKept = 2000;
/** More than a pipe and a stream's buffer can hold together. */
const mostLeftInPipe = 2 * 1024 * 1024;
/** Reads this large mean that the pipe had filled up, and may hold more. */
const fullRead = 32 * 1024;

type Log = (text: string) => Promise<void> | undefined;

/** Passes a stream on line by line, no faster than `log` takes them, and keeps the last few. */
export class LineReader {
  readonly lastLines: string[] = [];
  readonly #stream: Readable;
  readonly #log: Log;
  readonly #signal: AbortSignal;
  readonly #ended: Promise<true>;
  #bytes = 0;
  #heldUp = false;

  /** Once `signal` is aborted, it no longer waits for `log`. */
  constructor(stream: Readable, log: Log, signal: AbortSignal) {
    this.#stream = stream;
    this.#log = log;
    this.#signal = signal;
    this.#ended = this.#read();
  }

  /** Reads what is left once the writers have gone. A process that left the group may hold the pipe open for ever. */
  async finish(): Promise<void> {
    const limit = this.#bytes + mostLeftInPipe;
    for (let quietChecksLeft = 5; quietChecksLeft > 0 && this.#bytes < limit; ) {
      const before = this.#bytes;
      if (await withController(undefined, ({ signal }) => Promise.race([this.#ended, sleep(50, signal)]))) return;
      await afterPendingReads();
      if (!this.#heldUp && this.#bytes - before < fullRead) quietChecksLeft--;
    }
    this.#stream.destroy();
    await this.#ended;
  }

  async #read(): Promise<true> {
    const decoder = new TextDecoder();
    let rest = '';
    try {
      for await (const chunk of this.#stream as AsyncIterable<Buffer>) {
        this.#bytes += chunk.length;
        const lines = (rest + decoder.decode(chunk, { stream: true })).split('\n');
        rest = lines.pop() ?? '';
        if (rest.length >= longestLine) {
          lines.push(rest);
          rest = '';
        }
        for (const line of lines) {
          const behind = this.#emit(line);
          if (behind) await this.#waitFor(behind);
        }
        // A process that prints without pause must not keep timers, its own timeout among them, from firing.
        await afterPendingReads();
      }
    } catch {
      // Only `finish` breaks the stream off, and the outcome comes from the exit, not from the log.
    }
    rest += decoder.decode();
    if (rest !== '') this.#emit(rest);
    return true;
  }

  #emit(line: string): Promise<void> | undefined {
    const text = line.endsWith('\r') ? line.slice(0, -1) : line;
    // Cutting a line could cut a secret in two, and half of one is not masked.
    if (text.trim() !== '')
      this.lastLines.push(text.length > longestKept ? `(a line of ${text.length} characters)` : text);
    if (this.lastLines.length > linesKept) this.lastLines.shift();
    return this.#log(text);
  }

  async #waitFor(behind: Promise<void>): Promise<void> {
    if (this.#signal.aborted) return;
    this.#heldUp = true;
    await untilAborted(behind, this.#signal).catch(() => {});
    this.#heldUp = false;
  }
}
