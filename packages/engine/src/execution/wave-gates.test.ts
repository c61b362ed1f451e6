import { describe, expect, test } from 'vitest';
import { engineWorld, step } from '../../../../test/support/engine.ts';
import { approveRun, cancelRun } from '../index.ts';

const parks = { parkAfter: 0 };
const targetOf = (world) => ({ name: 'orders', plugins: world.plugins() });

describe.for([
  ['a step', step('each', { name: '${{ item }}' })],
  ['a group', { id: 'each', steps: [step('inner', { name: '${{ item }}' })] }],
])('a gate among the waves of %s', ([, each]) => {
  const workflow = {
    steps: [step('first', {}, { fresh: true }), { ...each, forEach: ['a', 'b', 'c'], waves: [1, 'approve'] }],
  };
  const retry = { ...parks, retryFailed: true };
  const refusals = {
    async rejection(world) {
      await approveRun('orders', { ...targetOf(world), reject: true });
      await world.run(workflow, parks);
    },
    cancel: (world) => cancelRun('orders', targetOf(world)),
  };

  test.for(Object.keys(refusals))('after a %s, no retry starts another item before it has asked again', async (way) => {
    const world = engineWorld();
    const items = () => world.started().filter((name) => name !== 'first');
    await world.run(workflow, parks);
    for (const failsEarly of [false, true, false]) {
      await refusals[way](world);
      world.broken.add('first');
      if (failsEarly) expect((await world.run(workflow, retry)).result.status).toBe('failed');
      world.broken.clear();
      expect([(await world.run(workflow, retry)).error?.code, items()]).toEqual(['waiting', ['a']]);
    }
    await approveRun('orders', targetOf(world));
    expect([(await world.run(workflow, parks)).result.status, items()]).toEqual(['succeeded', ['a', 'b', 'c']]);
  });
});

test('retries that each fail before a gate among waves start no further canary', async () => {
  const world = engineWorld();
  const each = step('each', { name: '${{ item }}', gate: 'canary' }, { forEach: ['a', 'b'], waves: [1, 'approve'] });
  const workflow = { steps: [each, step('beside', { gate: 'beside', fails: 1 }, { needs: [] })] };
  const running = world.start(workflow);
  await world.logged('start a');
  world.open('beside');
  await world.until(() => running.events.some(({ type }) => type === 'step-finished'));
  world.open('canary');
  expect((await running.done).result.status).toBe('failed');
  world.news();
  expect([(await world.run(workflow, { ...parks, retryFailed: true })).error?.code, world.news()]).toEqual([
    'waiting',
    ['beside'],
  ]);
});

test.for([
  ['its waves are edited', { waves: [2, 'approve'] }],
  ['its first items leave the list', { forEach: ['c', 'd'] }],
])('a rejected gate among waves holds when %s', async ([, edit]) => {
  const world = engineWorld();
  const each = step('each', { name: '${{ item }}' }, { forEach: ['a', 'b', 'c', 'd'], waves: [1, 1, 'approve'] });
  await world.run({ steps: [each] }, parks);
  await approveRun('orders', { ...targetOf(world), reject: true });
  await world.run({ steps: [each] }, parks);
  const { error } = await world.run({ steps: [{ ...each, ...edit }] }, { ...parks, retryFailed: true });
  expect([error?.code, world.started()]).toEqual(['waiting', ['a', 'b']]);
});

test('once its gate is passed, a retry has a canary of its own', async () => {
  const world = engineWorld();
  const workflow = {
    steps: [step('each', { name: '${{ item }}' }, { forEach: ['a', 'b', 'c'], waves: [1, 'approve'] })],
  };
  await world.run(workflow, parks);
  await approveRun('orders', targetOf(world));
  world.broken.add('b');
  await world.run(workflow, parks);
  world.broken.clear();
  world.news();
  expect([(await world.run(workflow, { ...parks, retryFailed: true })).error?.code, world.news()]).toEqual([
    'waiting',
    ['b'],
  ]);
});
