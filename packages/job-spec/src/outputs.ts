import { isUtf8 } from 'node:buffer';
import type { Outputs } from '@kubestep/base';
import { KubestepError, messageOf } from '@kubestep/base';

/** The variable that names the file for outputs. */
export const outputVariable = 'KUBESTEP_OUTPUT';

/** The work ran to its end and only its outputs are bad, so the engine must not repeat it. */
export class BadOutputs extends KubestepError {
  readonly completed = true;
  readonly problem: string;

  constructor(problem: string) {
    super('failed', `it ran to its end, but ${problem}`);
    this.problem = problem;
  }
}

/** As `parseOutputs`, from the bytes of the file. */
export function decodeOutputs(bytes: Uint8Array): Outputs {
  if (!isUtf8(bytes)) throw new BadOutputs(`$${outputVariable} cannot be read as UTF-8 text`);
  return parseOutputs(Buffer.from(bytes).toString());
}

/** Reads `key=value` lines, whose values stay text and whose last wins, or one JSON object. */
export function parseOutputs(content: string): Outputs {
  const text = content.replace(/^\uFEFF/, '');
  if (text.trimStart().startsWith('{')) {
    try {
      return JSON.parse(text, keepDigits);
    } catch (error) {
      throw new BadOutputs(`$${outputVariable} is not one JSON object: ${withoutExcerpt(messageOf(error))}`);
    }
  }
  const entries = text.split(/\r?\n/).flatMap((line, index) => {
    if (line.trim() === '') return [];
    const [, key, value] = /^([\w.-]+)=(.*)$/s.exec(line) ?? [];
    if (key !== undefined) return [[key, value]];
    throw new BadOutputs(
      `line ${index + 1} of $${outputVariable} is not key=value. For a value of several lines, write one JSON object.`,
    );
  });
  return Object.fromEntries(entries);
}

/** The parser quotes a few characters around a mistake. They may be part of a secret, which masking would not find. */
function withoutExcerpt(message: string): string {
  return message.endsWith('is not valid JSON') ? 'a value is missing, or is text with no double quotes' : message;
}

function keepDigits(key: string, value: unknown): unknown {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw new Error(`the number at "${key}" is too large to keep exactly. Write it in quotes`);
  }
  return value;
}
