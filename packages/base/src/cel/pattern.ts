import { RE2JS } from 're2js';
import { messageOf } from '../error.ts';

/** A regular expression in RE2's syntax. It matches anywhere in a text, in time linear in the text's length. */
export interface Pattern {
  /** How many capturing groups it has. */
  readonly groups: number;
  /** The most steps that it takes for one character. */
  readonly size: number;
  test(text: string): boolean;
  /** The first match and then each of its groups, or undefined if there is none. */
  exec(text: string): (string | undefined)[] | undefined;
}

/** Throws a SyntaxError that says what is wrong, also for a back-reference or a look-ahead, which RE2 lacks. */
export function compilePattern(source: string): Pattern {
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(source);
  } catch (error) {
    throw new SyntaxError(`the pattern is not valid RE2 (${messageOf(error)})`);
  }
  return {
    groups: compiled.groupCount(),
    size: compiled.programSize(),
    test: (text) => compiled.test(text),
    exec: (text) => compiled.exec(text)?.map((group) => group ?? undefined),
  };
}
