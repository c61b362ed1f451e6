import { expect, test } from 'vitest';
import { complaints, header, prepare, prepareWithFiles } from '../../../../test/support/loading.ts';
import { parseWorkflow } from '../index.ts';

const moves = (steps) => steps.flatMap((step) => [[step.id, step.movedFrom], ...moves(step.steps ?? [])]);

test('movedFrom is from the top of its file, and is given from the top of the workflow', async (context) => {
  const text = `steps:
  - {id: migrate, steps: [{id: up, once: true, any: {}, movedFrom: migrate}]}
  - {id: outer, movedFrom: old/outer, steps: [{id: db, uses: ./db.yaml}]}`;
  const used = `${header}steps: [{id: g, steps: [{id: seed, once: v1, any: {}, movedFrom: 010}]}]`;
  const { steps } = await prepareWithFiles(context, text, { 'db.yaml': used });
  expect(Object.fromEntries(moves(steps))).toEqual({ up: 'migrate', outer: 'old/outer', seed: 'outer/db/010' });
});

const once = 'once: true, any: {}';

test.for([
  [`{id: a, ${once}, movedFrom: "t[eu]/a"}`, 'must be the ids of a step and its groups, with no items'],
  [`{id: a, ${once}, movedFrom: /b}`, 'must be the ids of a step and its groups'],
  [`{id: a, ${once}, movedFrom: "\${{ 'b' }}"}`, 'must be the ids of a step and its groups'],
  [`{id: a, ${once}, movedFrom: a}`, 'step "a" cannot have moved from "a", which the workflow still has'],
  [`{id: a, ${once}, movedFrom: g/b}, {id: g, steps: [{id: b, ${once}}]}`, '"g/b", which the workflow still has'],
  ['{id: a, any: {}, once: false, movedFrom: b}', 'step "a" has no "once"'],
  ['{id: g, movedFrom: h, steps: [{id: a, any: {}}]}', 'no step in the group "g" has "once"'],
  [`{id: a, ${once}, movedFrom: c}, {id: b, ${once}, movedFrom: c}`, '"a" and "b" cannot both have moved from "c"'],
  [
    `{id: g, movedFrom: h, steps: [{id: a, ${once}}]}, {id: b, ${once}, movedFrom: h/a}`,
    '"g/a" and "b" cannot both have moved from "h/a"',
  ],
])('refused: %s', async ([steps, message]) => {
  expect(await complaints(prepare(`steps: [${steps}]`))).toEqual([expect.stringContaining(message)]);
});

test('a move is judged before the plugins are known', async () => {
  const text = (from) => `${header}steps: [{id: g, movedFrom: ${from}, steps: [{id: a, ${once}}]}]`;
  expect((await parseWorkflow(text('h'))).name).toBe('test');
  await expect(parseWorkflow(text('g'))).rejects.toThrow('which the workflow still has');
});

test("a body's digest follows what the step itself wrote, and not its place, params or defaults", async () => {
  const digest = async (text) => {
    const [step] = (await prepare(text)).steps;
    return (step.steps?.[0] ?? step).body.digest;
  };
  const body = 'any: {a: 1.10, b: "${{ params.p }}"}';
  const first = await digest(`params: {p: {default: x}}\nsteps: [{id: a, ${body}}]`);
  const rest = 'params: {p: {default: y}}\ndefaults: {any: {c: 1}}\nsteps:';
  expect({
    moved: (await digest(`${rest} [{id: g, steps: [{id: b, timeout: 1s, ${body}}]}]`)) === first,
    edited: (await digest(`${rest} [{id: a, ${body.replace('1.10', '1.1')}}]`)) === first,
    otherKind: (await digest(`${rest} [{id: a, ${body.replace('any', 'pod')}}]`)) === first,
  }).toEqual({ moved: true, edited: false, otherKind: false });
});
