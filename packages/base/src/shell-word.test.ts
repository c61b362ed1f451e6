import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shellWord } from './shell-word.ts';

const pieces = [...'\n\r\t \x1b\x07\x7f\u0085\u00a0\u2028\u202e\u200b\'"\\%!$`*~=-#[()é😀n17', '##[', '##vso[', '$(x)'];
const texts = [
  ...['', '\n', 'a\n\n', '-n\nb', 'a\r\nb'],
  ...fc.sample(fc.string({ unit: fc.constantFrom(...pieces) }), { numRuns: 300, seed: 1 }),
];

test.for(['sh', 'bash'])('%s reads each word back as the text that it was made from', (shell) => {
  const input = `printf '%s\\0' ${texts.map(shellWord).join(' ')}`;
  expect(execFileSync(shell, { input, encoding: 'utf8' }).split('\0').slice(0, -1)).toEqual(texts);
});

test('a word holds nothing that a view or a CI log would change', () => {
  expect(texts.map(shellWord).filter((word) => /\p{C}|[\u00a0\u2028]|##(vso)?\[/u.test(word))).toEqual([]);
});

test.for([
  ['tag=v1.2', 'tag=v1.2'],
  ["it's é", "'it'\\''s é'"],
  ['one\ntwo', `"$(printf 'one\\ntwo')"`],
])('%j stays readable', ([text, word]) => expect(shellWord(text)).toBe(word));
