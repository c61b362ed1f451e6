import picocolors from 'picocolors';
import { defuse, plainLines } from '../printable.ts';
import type { OutputStream } from './sink.ts';
import { icons, type Status } from './wording.ts';

/** How text is to look on one stream. */
export interface Look {
  colors: ReturnType<typeof picocolors.createColors>;
  /** The window's width, or Infinity in a pipe. */
  readonly columns: number;
}

export const plainLook: Look = { colors: picocolors.createColors(false), columns: Number.POSITIVE_INFINITY };

export function isTerminal(stream: OutputStream, env: NodeJS.ProcessEnv): boolean {
  return stream.isTTY === true && env.TERM !== 'dumb';
}

export function lookOf(stream: OutputStream, env: NodeJS.ProcessEnv): Look {
  const wanted = env.FORCE_COLOR ? !/^(0|false)$/.test(env.FORCE_COLOR) : isTerminal(stream, env);
  return {
    colors: picocolors.createColors(wanted && !env.NO_COLOR),
    get columns() {
      return stream.isTTY ? stream.columns || 80 : Number.POSITIVE_INFINITY;
    },
  };
}

const tints = {
  pending: 'dim',
  running: 'cyan',
  succeeded: 'green',
  failed: 'red',
  skipped: 'dim',
  cancelled: 'yellow',
  lost: 'magenta',
} as const;

export function tint(look: Look, status: Status, text: string): string {
  return look.colors[tints[status]](text);
}

export function indented(texts: readonly string[]): string[] {
  return texts.flatMap(plainLines).map((line) => defuse(`  ${line}`));
}

/** A headline behind the icon of its status, with the details below it. */
export function block(look: Look, status: Status, headline: string, details: readonly string[] = []): string[] {
  const [first = '', ...rest] = plainLines(headline);
  return [`${tint(look, status, icons[status])} ${defuse(first)}`, ...indented([...rest, ...details])];
}
