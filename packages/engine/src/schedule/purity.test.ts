import { serialize } from 'node:v8';
import { parseWorkflow, prepareWorkflow } from '@kubestep/workflow';
import { expect, test } from 'vitest';
import { body, engineWorld, step } from '../../../../test/support/engine.ts';
import { Planner } from '../execution/planner.ts';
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

test('deciding changes nothing that it is given, wherever a runner has died', async () => {
  const seen = new Set();
  const parsed = await parseWorkflow(JSON.stringify(workflow));
  for (let dieAt = 8, isDead = true; isDead; dieAt += 2) {
    const world = engineWorld();
    isDead = (await world.run(workflow, { dieAt })).runner.dead;
    const session = world.session();
    const planner = new Planner(session, await prepareWorkflow(parsed, { plugins: world.plugins() }), {
      retryFailed: true,
    });
    const input = await planner.read();
    const { runs, history } = input.stored;
    const before = serialize([runs, history]);
    seen.add((await planner.plan(input, new OnceRecords(session.records))).choice.type);
    for (const node of [...runs.values()].flatMap((run) => (run ? nodesOf(run) : [])))
      for (const move of decide(node, Date.now())) seen.add(move.type);
    expect(serialize([runs, history]).equals(before), `after moment ${dieAt}`).toBe(true);
  }
  expect([...seen]).toEqual(expect.arrayContaining(['carry-on', 'retry', 'record', 'start', 'enter']));
});
