import { parseWorkflow, prepareWorkflow } from '@kubestep/workflow';
import { expect, test, vi } from 'vitest';
import { body, engineWorld, step } from '../../../../test/support/engine.ts';
import { Planner } from '../execution/planner.ts';
import { Journal } from '../storage/journal.ts';
import { OnceRecords } from '../storage/once-records.ts';
import { decide } from './decide.ts';
import { innerBlocks, stepsIn } from './tree.ts';

const tenant = [
  step('move', {}, { once: true, undo: body('back') }),
  step('fill', {}, { repeat: { until: 'round == 2' } }),
];
const workflow = {
  version: 1,
  name: 'orders',
  steps: [
    step('window', {}, { cleanup: body('close') }),
    { id: 'tenant', forEach: ['a', 'b', 'c'], waves: [1], maxParallel: 2, steps: tenant, finally: [step('note')] },
    step('check', { fails: 9 }),
  ],
  finally: [step('report')],
};

function nodesOf(run) {
  const steps = stepsIn(run.root);
  return [
    run.root,
    ...steps,
    ...steps.flatMap(innerBlocks),
    ...steps.flatMap(({ items }) => items),
    ...run.reversals.values(),
  ];
}

/** A line for each object that can be reached, since the state is full of cycles. */
function pictureOf(root) {
  const numbers = new Map([[root, 0]]);
  const brief = (value) =>
    value && typeof value === 'object'
      ? `#${numbers.get(value) ?? numbers.set(value, numbers.size).get(value)}`
      : value;
  const lines = [];
  for (const one of numbers.keys())
    lines.push(
      JSON.stringify([...(one.entries?.call ? one.entries() : Object.entries(one))].map((pair) => pair.map(brief))),
    );
  return lines;
}

test('deciding what comes next changes nothing, after any change of a run', async ({ onTestFinished }) => {
  const [moves, changed] = [new Set(), []];
  const { record } = Journal.prototype;
  const spy = vi.spyOn(Journal.prototype, 'record').mockImplementation(function (change) {
    const result = record.call(this, change);
    const before = pictureOf(this.state);
    for (const node of nodesOf(this.state)) for (const { type } of decide(node, Date.now())) moves.add(type);
    if (`${pictureOf(this.state)}` !== `${before}`) changed.push(change);
    return result;
  });
  onTestFinished(() => spy.mockRestore());
  await engineWorld().run(workflow);
  expect(changed).toEqual([]);
  expect([...moves]).toEqual(expect.arrayContaining(['enter', 'start', 'record', 'judge-round']));
});

test.for([
  ['carry-on', 40],
  ['retry', undefined],
])('planning a %s changes nothing that is stored', async ([type, dieAt]) => {
  const world = engineWorld();
  await world.run(workflow, { dieAt });
  const session = world.session();
  const prepared = await prepareWorkflow(await parseWorkflow(JSON.stringify(workflow)), { plugins: world.plugins() });
  const planner = new Planner(session, prepared, { retryFailed: true });
  const input = await planner.read();
  const before = pictureOf(input.stored);
  expect((await planner.plan(input, new OnceRecords(session.records))).choice.type).toBe(type);
  expect(pictureOf(input.stored)).toEqual(before);
});
