import { expect, test } from 'vitest';
import { failureGroups } from './failures.ts';
import { StepTree } from './step-tree.ts';

/** One failed item of `migrate` for each error. */
function detailsOf(errors) {
  const steps = errors.map((error, index) => ({
    ...{ step: 'migrate', path: `migrate[t${index}]`, item: `t${index}`, index, kind: 'job', status: 'failed' },
    error: { code: 'failed', message: 'it exited with code 1', ...error },
  }));
  return failureGroups(new StepTree(steps)).map(({ details }) => details);
}

test('items that failed alike are told once, with the last line of those that differ', () => {
  const lastLines = ['locked', 'locked', 'disk full', 'locked', 'disk full'];
  expect(detailsOf(lastLines.map((line) => ({ details: [line] })))).toEqual([
    ['locked', '4 more failed in the same way:', '  migrate[t1], migrate[t3]', '  migrate[t2], migrate[t4]: disk full'],
  ]);
});

test('a few messages get a group each, and many share one that quotes five and names the rest', () => {
  const errors = Array.from({ length: 11 }, (_, index) => ({ message: `no database ${index}` }));
  expect(detailsOf(errors.slice(0, 10))).toHaveLength(10);
  expect(detailsOf(errors)).toEqual([
    [
      '10 more failed in the same way:',
      ...[1, 2, 3, 4, 5].map((index) => `  migrate[t${index}]: no database ${index}`),
      '  migrate[t6], migrate[t7], migrate[t8], migrate[t9], migrate[t10]',
    ],
  ]);
});
