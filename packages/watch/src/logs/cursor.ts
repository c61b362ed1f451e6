/**
 * The place in one container's log. The server resumes only at whole seconds, so each read repeats some lines.
 * They are skipped by time and count, never by text, up to the last one that was delivered. Times alone would
 * not do: stdout and stderr are stamped apart, so a log is only nearly in the order of its times.
 */
export class Cursor {
  readonly #from: string;
  #last = '';
  /** How many entries in a row had the last time. */
  #repeats = 0;
  #latest = '';
  #toSkip = 0;

  /** Entries before `from` are never wanted. */
  constructor(from = '') {
    this.#from = from;
  }

  /** Starts another read, and gives its `sinceTime`. */
  rewind(): string | undefined {
    this.#toSkip = this.#repeats;
    const time = this.#last || this.#from;
    if (!time) return undefined;
    return `${new Date(Date.parse(time) - 100).toISOString().slice(0, 19)}Z`;
  }

  /** True if the entry with this time has not been delivered before. */
  admit(time: string): boolean {
    // A time later than any seen is new even if the last line was never met again, as after a rotation.
    if (this.#toSkip > 0 && time <= this.#latest) {
      if (time === this.#last) this.#toSkip--;
      return false;
    }
    if (time < this.#from) return false;
    this.#toSkip = 0;
    this.#repeats = time === this.#last ? this.#repeats + 1 : 1;
    this.#last = time;
    if (time > this.#latest) this.#latest = time;
    return true;
  }
}
