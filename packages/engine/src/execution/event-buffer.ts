// A step's result may be stored while its last log lines are still being read. Events keep their order all the same.
import type { RunEvent } from '@kubestep/workflow';

interface Hold {
  path: string;
  events: RunEvent[];
  released: Promise<void>;
}

export class EventBuffer {
  readonly #emit: (event: RunEvent) => void;
  #hold: Hold | undefined;

  constructor(emit: (event: RunEvent) => void) {
    this.#emit = emit;
  }

  readonly emit = (event: RunEvent): void => {
    const isOutput = event.type === 'log' || event.type === 'step-progress';
    if (!this.#hold || (isOutput && event.path === this.#hold.path)) this.#emit(event);
    else this.#hold.events.push(event);
  };

  /** Lets only the output of this step through, until the result is called. Undefined if another step holds events back. */
  hold(path: string): (() => void) | undefined {
    if (this.#hold) return undefined;
    const events: RunEvent[] = [];
    let resolve = (): void => {};
    const released = new Promise<void>((done) => {
      resolve = done;
    });
    this.#hold = { path, events, released };
    return () => {
      this.#hold = undefined;
      for (const event of events) this.#emit(event);
      resolve();
    };
  }

  /** A promise for as long as events are held back, other than by the step at `path`. */
  released(path?: string): Promise<void> | undefined {
    return this.#hold?.path === path ? undefined : this.#hold?.released;
  }
}
