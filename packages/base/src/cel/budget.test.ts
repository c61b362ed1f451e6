import { expect, test } from 'vitest';
import { createEnvironment, fromCel, OverBudget, toCel, withBudget } from './index.ts';

const cel = createEnvironment({ unlistedVariablesAreDyn: true });
const names = Array.from({ length: 10_000 }, (_, at) => `tenant-${at}`);
const variables = {
  names: toCel(names),
  rows: toCel(names.map((name, at) => ({ name, at }))),
  byName: toCel(Object.fromEntries(names.map((name) => [name, 1]))),
  json: JSON.stringify(Object.fromEntries(names.slice(0, 1000).map((name) => [name, 1]))),
  text: names.join(),
};
const evaluate = (source) => fromCel(cel.evaluate(source, variables));

const doubled = (start, twice, last = 'v') =>
  `cel.bind(v, ${start}, ${`cel.bind(v, ${twice}, `.repeat(40)}${last}${')'.repeat(41)}`;

// Each has few enough nodes for the budget, apart from the first three. So each shows the charge for its own kind.
test.for([
  ['nested macros', 'names.all(a, names.exists_one(b, a == b))'],
  ['a macro whose error is passed over', 'names.exists(a, names.all(b, true) && false) || true'],
  ['nested ranges', 'range(100000).map(a, range(100000))'],
  ['errors that are passed over', 'names.all(a, byName.absent || true)'],
  ['in', 'names.all(a, a in names)'],
  ['in, with maps', 'range(100).all(a, !({"name": "x", "at": a} in rows))'],
  ['the keys of a map', 'names.all(a, byName.exists(k, true))'],
  ['the size of parsed JSON', 'cel.bind(m, bytes(json).json(), names.all(a, size(m) > 0))'],
  ['equality', 'cel.bind(copy, names + [], names.all(a, copy == names))'],
  ['doubled text', doubled('"ab"', 'v + v')],
  ['doubled bytes', doubled('b"ab"', 'v + v', 'size(v)')],
  ['a doubled list', doubled('[1]', 'v + v')],
  ['a list that holds another twice', doubled('[1]', '[v, v]')],
  ['doubling by hex', doubled('"ab"', 'bytes(v).hex()')],
  ['split', 'names.all(a, size(text.split(",")) > 0)'],
  ['join', 'names.join(text)'],
  ['a search', 'names.all(a, text.contains(a))'],
  ['a search from the end', 'text.lastIndexOf(text.substring(50000) + "x")'],
  ['size', 'names.all(a, size(text) > 0)'],
  ['a large pattern', 'text.matches("(.?){500}x")'],
  ['many patterns', 'names.all(a, a.matches(a))'],
  ['time zones', 'names.all(a, timestamp(0).getHours("Europe/Berlin") > 0)'],
  ['a long duration', 'duration(range(5000).map(a, "1").join())'],
])('the budget stops %s', ([, source]) => {
  expect(() => withBudget(500_000, () => evaluate(source))).toThrow(OverBudget);
});

test('a budget applies unasked, and is whole again for the next evaluation', () => {
  expect(() => evaluate('range(100000).map(a, text.split(""))')).toThrow('its budget of 20,000,000 operations');
  expect(() => evaluate(doubled('[1]', '[v, v]'))).toThrow(OverBudget);
  expect(evaluate('1 + 1')).toBe(2);
});

test.for([
  ['size(rows.filter(r, r.at % 2 == 0).map(r, {"name": r.name.upperAscii()}))', 5000],
  ['size(names.filter(a, a in names))', 10_000],
  ['size(names.filter(a, a in byName && (a.matches("^tenant-1$") || a.matches("-2$"))))', 2],
  ['cel.bind(all, text.split(","), all.join(",") == text)', true],
  ['size(range(100000).map(a, string(a)))', 100_000],
])('honest work on the longest list fits: %s', ([source, expected]) => {
  expect(evaluate(source)).toBe(expected);
});
