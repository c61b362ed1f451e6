import { expect, test } from 'vitest';
import { labelMatcher, requiredLabel } from './label-selector.ts';

test.each([
  ['app=orders', true],
  ['app == orders, !tier', true],
  ['tier!=db', true],
  ['tier notin (db)', true],
  ['tier in (db, web)', false],
  ['app in (a,orders),test.invalid/empty=', true],
  ['tier=', false],
  ['constructor', false],
  ['size>3', undefined],
  ['a=b=c', undefined],
])('%s gives %s', (selector, expected) => {
  expect(labelMatcher(selector)?.({ app: 'orders', 'test.invalid/empty': '' })).toBe(expected);
});

test.each([
  ['tier!=db, app == orders', ['app', 'orders']],
  ['tier=', ['tier', '']],
  ['app in (a,b),!tier,size', undefined],
  ['', undefined],
])('the label that %s requires is %s', (selector, expected) => {
  expect(requiredLabel(selector)).toEqual(expected);
});
