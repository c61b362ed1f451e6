import type { StoredLog } from '@kubestep/engine';
import type { RunEvent, Subject } from '@kubestep/workflow';

const tailSize = 16_384;
const sizeOfSuccesses = 4 * 2 ** 20;

type Source = Pick<Subject, 'step' | 'path' | 'phase' | 'index'>;

const keyOf = ({ step, path, phase, index }: Source): string => [path ?? `${step}[${index}]`, phase].join('\0');

/** The end of each step's log, for the reports. Past a total size, the logs of steps that succeed are not kept. */
export class LogTails {
  readonly #tails = new Map<string, string>();
  #room = sizeOfSuccesses;

  apply(event: RunEvent): void {
    if (event.type === 'log') this.add(event, event.text);
    if (event.type !== 'step-finished' || event.status !== 'succeeded') return;
    const size = this.of(event)?.length ?? 0;
    const isTopStep = event.index === undefined && event.parent === undefined;
    if (size <= this.#room || isTopStep) this.#room -= size;
    else if (size > 0) this.#tails.set(keyOf(event), '(left out, to keep the report small)\n');
  }

  add(source: Source, line: string): void {
    const tail = `${this.of(source) ?? ''}${line.slice(-tailSize)}\n`;
    this.#tails.set(keyOf(source), tail.length > 2 * tailSize ? `…${tail.slice(-tailSize)}` : tail);
  }

  /** For the steps whose lines were not seen as they were printed. */
  fill(stored: readonly StoredLog[]): void {
    const unseen = stored.filter(
      ({ path, phase }) => this.of({ step: path, path, ...(phase && { phase }) }) === undefined,
    );
    for (const { path, phase, lines } of unseen)
      for (const line of lines) this.add({ step: path, path, ...(phase && { phase }) }, line);
  }

  of(source: Source): string | undefined {
    return this.#tails.get(keyOf(source));
  }
}
