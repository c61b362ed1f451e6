import { expect, test } from 'vitest';
import { engineWorld, statuses, step } from '../../../../test/support/engine.ts';
import { cancelRun } from '../index.ts';

/** A kind that succeeds at once, and logs its only line when `finish` is called. */
function withLateLog(world) {
  const late = { tidied: 0, hasSucceeded: false };
  const line = new Promise((resolve) => Object.assign(late, { finish: resolve }));
  const kind = {
    async run(_, context) {
      context.succeeded({ n: 1 });
      late.hasSucceeded = true;
      context.warn('reading');
      await line;
      context.log('last line');
      return { n: 1 };
    },
    release: async () => void late.tidied++,
  };
  const plugins = [{ name: 'outside', steps: { late: kind } }];
  return Object.assign(late, { start: (steps) => world.start({ steps }, { plugins }) });
}

const story = (events) =>
  events.flatMap(({ type, path, text }) =>
    ['step-started', 'log', 'step-finished'].includes(type) ? [`${path} ${text ?? type}`] : [],
  );

test('the next step starts before the last log line is read, and its events come after that line', async () => {
  const world = engineWorld();
  const late = withLateLog(world);
  const running = late.start([{ id: 'a', late: {} }, step('b', { name: 'b${{ steps.a.outputs.n }}' })]);
  await world.logged('end b1');
  expect([story(running.events), late.tidied]).toEqual([['a step-started'], 0]);
  late.finish();
  const { result, events } = await running.done;
  expect(story(events)).toEqual([
    'a step-started',
    'a last line',
    'a step-finished',
    'b step-started',
    'b step-finished',
  ]);
  expect([result.status, late.tidied]).toEqual(['succeeded', 1]);
});

test.for([
  ['items', { forEach: [1] }],
  ['rounds', { repeat: { until: 'round == 1' } }],
  ['a progress pattern', { progress: '(\\d+)' }],
])('a step with %s ends only after its log', async ([, keys]) => {
  const world = engineWorld();
  const late = withLateLog(world);
  const running = late.start([
    { id: 'a', late: {}, ...keys },
    step('b'),
    step('beside', { gate: 'beside' }, { needs: [] }),
  ]);
  await world.until(() => late.hasSucceeded);
  world.open('beside');
  await world.until(() => story(running.events).includes('beside step-finished'));
  expect(world.started()).toEqual(['beside']);
  late.finish();
  expect((await running.done).result.status).toBe('succeeded');
});

test("a log that never ends is given up at the step's timeout, and its success stands", async () => {
  const world = engineWorld();
  const { result } = await withLateLog(world).start([{ id: 'a', late: {}, timeout: '1s' }, step('b')]).done;
  expect(statuses(result)).toEqual(['a succeeded', 'b succeeded']);
});

test('a cancel does not wait for such a log', async () => {
  const world = engineWorld();
  const running = withLateLog(world).start([{ id: 'a', late: {} }, step('b', { gate: 'never' })]);
  await world.logged('start b');
  await cancelRun('orders', { plugins: world.plugins() });
  expect(statuses((await running.done).result)).toEqual(['a succeeded', 'b cancelled']);
});
