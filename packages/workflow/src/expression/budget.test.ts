import { expect, test } from 'vitest';
import { complaints, prepare, scopeOf } from '../../../../test/support/loading.ts';

const rows = Array.from({ length: 10_000 }, (_, at) => ({ name: `tenant-${at}`, at }));
const costly = 'size(range(20).map(a, range(50000)))';

async function bodyOf(expression, inGroup = false) {
  const step = `any: "\${{ ${expression} }}"`;
  const { steps } = await prepare(`steps:
  - {id: list, forEach: [1], any: {}}
  - {id: each, forEach: "\${{ steps.list.outputs }}", ${inGroup ? `steps: [{id: a, ${step}}]` : step}}`);
  return (steps[1].steps?.[0] ?? steps[1]).body;
}

const forItem = (index, count = rows.length, list = rows) =>
  scopeOf({ list }, { instance: { item: rows[index], index, count } });

test('an expression that is too costly is an error at load', async () => {
  const text = 'steps: [{id: a, any: {}, if: "range(100000).all(a, size(range(100000)) > 0)"}]';
  expect(await complaints(prepare(text))).toEqual([
    expect.stringMatching(/^3:31 the expression was stopped: it takes more than its budget of 20,000,000 operations\./),
  ]);
});

test('the items of a step, or of a group around it, share the budget of an expression that reads the item', async () => {
  const [own, inner] = [await bodyOf(`${costly} + index`), await bodyOf(`${costly} + index`, true)];
  const refusal = 'its budget of 500,000 operations for each of 10000 items';
  expect((await own.resolve(forItem(1, 2))).config).toBe(21);
  await expect(own.resolve(forItem(0))).rejects.toThrow(refusal);
  await expect(inner.resolve(scopeOf({}, { outer: forItem(0) }))).rejects.toThrow(refusal);
});

test('one that is the same for all items has the whole budget, and is computed once', async () => {
  const body = await bodyOf(`${costly} + size(steps.list.outputs)`);
  const results = new Set();
  for (const index of rows.keys()) results.add((await body.resolve(forItem(index))).config);
  results.add((await body.resolve(forItem(0, 1, [rows[0]]))).config);
  expect([...results]).toEqual([10_020, 21]);
});

test('each item can look through the longest list of outputs', async () => {
  const body = await bodyOf('steps.list.outputs.filter(o, o.name == item.name).map(o, o.at)[0]');
  expect((await body.resolve(forItem(9999))).config).toBe(9999);
});
