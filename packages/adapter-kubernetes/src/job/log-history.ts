import type { LogLine } from '@kubestep/watch';
import type { EarlierSecrets } from './earlier-secrets.ts';
import { addLoggedLine, type LoggedOutputs, withoutOutputs } from './outputs.ts';

export const keptLines = 10;

/** What has been read of one Job's logs. It outlives an observer, so that stopping a Job goes on where following it ended. */
export class LogHistory {
  /** Set for a Job that another runner started with secrets. */
  earlierSecrets: EarlierSecrets | undefined;
  readonly #containers = new Map<string, { time: string; lines: string[]; outputs: LoggedOutputs | undefined }>();

  /** The time of the last line that was read, by `pod/container`. */
  positions(): Map<string, string> {
    return new Map([...this.#containers].map(([id, { time }]) => [id, time]));
  }

  /** Gives the text to show, if there is any. */
  add({ pod, container, time, text }: LogLine): string | undefined {
    const id = `${pod}/${container}`;
    const { lines = [], outputs } = this.#containers.get(id) ?? {};
    this.#containers.set(id, { time, lines, outputs: addLoggedLine(outputs, text) });
    const own = withoutOutputs(text);
    const shown = own === undefined ? own : this.fitToShow(own);
    if (shown !== undefined && lines.push(shown) > keptLines) lines.shift();
    return shown;
  }

  /** Undefined if it must be withheld. */
  fitToShow(line: string): string | undefined {
    return this.earlierSecrets ? this.earlierSecrets.inLog(line) : line;
  }

  lastLines(pod: string, container: string): string[] {
    return this.#containers.get(`${pod}/${container}`)?.lines ?? [];
  }

  outputs(pod: string, container: string): LoggedOutputs | undefined {
    return this.#containers.get(`${pod}/${container}`)?.outputs;
  }
}
