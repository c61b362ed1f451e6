// Secret params never reach an event or a record. In stored outputs a marker stands for one, so that later steps
// still get the true value.
import type { Json } from '../json.ts';

const marker = /\0secret:([^\0]*)\0/g;
const mask = '***';
/** Shorter pieces and encodings of a secret are too common to hide without ruining every log. */
const shortestPiece = 6;

export class Secrets {
  readonly #params: ReadonlyMap<string, string>;
  readonly #hidden = new Set<string>();
  #pattern: RegExp | undefined;

  constructor(params: Record<string, string>) {
    this.#params = new Map(Object.entries(params));
    for (const value of this.#params.values()) this.#hide(value, 1);
  }

  /** Also hides texts that expressions made from secrets. */
  learn(texts: Iterable<string>): void {
    for (const text of texts) if (!this.#hidden.has(text)) this.#hide(text, shortestPiece);
  }

  mask(text: string): string {
    return this.#pattern ? text.replace(this.#pattern, mask) : text;
  }

  conceal<T extends Json>(value: T): T {
    const names = new Map([...this.#params].map(([name, secret]) => [secret, name]));
    names.delete('');
    if (names.size === 0) return value;
    const pattern = anyOf(names.keys());
    const hide = (text: string): string => text.replace(pattern, (secret) => `\0secret:${names.get(secret)}\0`);
    return mapTexts(value, hide, (number) => names.has(String(number)));
  }

  reveal<T extends Json>(value: T): { value: T; secret: boolean } {
    let secret = false;
    const revealed = mapTexts(value, (text) =>
      text.replace(marker, (_, name: string) => {
        secret = true;
        return this.#params.get(name) ?? mask;
      }),
    );
    return { value: revealed, secret };
  }

  #hide(secret: string, shortest: number): void {
    if (secret.length < shortest) return;
    const bytes = Buffer.from(secret);
    const forms = [
      ...secret.split(/\r?\n/).map((line) => line.trim()),
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(bytes.toString()),
      bytes.toString('base64'),
    ];
    this.#hidden.add(secret);
    for (const form of forms) if (form.length >= shortestPiece) this.#hidden.add(form);
    this.#pattern = anyOf(this.#hidden);
  }
}

/** A copy of stored outputs that is fit to show. */
export function maskStored<T extends Json>(value: T): T {
  return mapTexts(value, (text) => text.replace(marker, mask));
}

function anyOf(texts: Iterable<string>): RegExp {
  const longestFirst = [...texts].sort((a, b) => b.length - a.length);
  return new RegExp(longestFirst.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|'), 'g');
}

function mapTexts<T extends Json>(value: T, change: (text: string) => string, isText?: (number: number) => boolean): T {
  const visit = (inner: Json): Json => {
    if (typeof inner === 'string' || (typeof inner === 'number' && isText?.(inner))) return change(String(inner));
    if (Array.isArray(inner)) return inner.map(visit);
    if (typeof inner !== 'object' || inner === null) return inner;
    return Object.fromEntries(Object.entries(inner).map(([key, field]) => [change(key), visit(field)]));
  };
  return visit(value) as T;
}
