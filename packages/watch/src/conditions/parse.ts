import { celCondition } from './cel.ts';
import type { Condition } from './condition.ts';
import { jsonPathCondition } from './jsonpath-condition.ts';
import { readWord } from './words.ts';

/** Reads a word such as `ready` or `condition=Available`. Throws code `invalid`, with a suggestion. */
export function parseCondition(text: string): Condition {
  const word = readWord(text);
  if (typeof word === 'function') return word;
  return word.language === 'cel' ? celCondition(word.source) : jsonPathCondition(word.source);
}
