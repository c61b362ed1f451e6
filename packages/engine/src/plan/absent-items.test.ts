// An item that one try leaves out, and a later try lists again, fares as if it had never been away.
import { describe, expect, test } from 'vitest';
import { body, engineWorld, said, step } from '../../../../test/support/engine.ts';
import { approveRun } from '../index.ts';

const params = { items: { type: 'list' }, tag: { default: 'v1' } };
const forEach = '${{ params.items }}';
const own = (id, keys, config) => step(id, { name: `${id} \${{ item }}`, ...config }, keys);
const release = step('release', { outputs: { tag: '${{ params.tag }}' } }, { idempotent: true });

describe.for([
  ['stays', false],
  ['leaves and returns', true],
])('an item that %s', ([, leaves]) => {
  /** The first try fails at `broken` or at its last step, and the last try at nothing. */
  async function lastTry(steps, { broken, tag = 'v1', approves } = {}) {
    const world = engineWorld();
    const workflow = { params, steps: [...steps, step('last')] };
    const request = (given) => ({ retryFailed: true, parkAfter: 0, params: { items: ['a'], ...given } });
    world.broken.add('last').add(broken ?? 'last');
    await world.run(workflow, request());
    if (approves) {
      await approveRun('orders', { plugins: world.plugins() });
      await world.run(workflow, request());
    }
    if (leaves) expect((await world.run(workflow, request({ items: [], tag }))).result.status).toBe('failed');
    world.broken.clear();
    world.news();
    const plan = await world.plan(workflow, request({ tag }));
    const outcome = await world.run(workflow, request({ tag }));
    return { ...outcome, plan, ran: world.news().filter((name) => !['release', 'tidy', 'last'].includes(name)) };
  }

  test.for([{}, { once: true }, { cleanup: body('tidy') }])('goes on from its cursor, with %j', async (keys) => {
    const fill = step('fill', { name: 'round ${{ round }}' }, { forEach, repeat: { until: 'round == 3' }, ...keys });
    const { ran, plan } = await lastTry([fill], { broken: 'round 2' });
    expect(ran).toEqual(['round 2', 'round 3']);
    expect(plan.steps[0].items[0].reason).toBe('it goes on after its last round');
  });

  test('is in doubt after a round whose outputs could not be used', async () => {
    const until = 'round == 2 && outputs.absent == 1';
    const outcome = await lastTry([step('fill', {}, { forEach, repeat: { until } })]);
    expect(said(outcome)).toContain('its last round ran, but gave no usable outputs');
    expect(outcome.ran).toEqual([]);
  });

  test('is done again, and asks again, after a step before it has changed', async () => {
    const steps = [own('migrate', { idempotent: true }), { id: 'go', approve: 'Drop?' }, own('drop')];
    const history = { broken: 'drop a', tag: 'v2', approves: true };
    const { error, ran } = await lastTry([release, { id: 'tenant', forEach, steps }], history);
    expect([error?.code, ran]).toEqual(['waiting', ['migrate a']]);
  });

  test('is in doubt after a step before it has changed, unless it is idempotent', async () => {
    const outcome = await lastTry([release, own('copy', { forEach })], { tag: 'v2' });
    expect(said(outcome)).toMatch(/step "copy\[a\]": it needs step "release", which (runs|has run) again/);
    expect(outcome.ran).toEqual([]);
  });

  test('starts from its first step if it is independent and was undone', async () => {
    const steps = [own('backup'), own('migrate', { undo: body('restore') }), own('check')];
    const { ran } = await lastTry([{ id: 'tenant', forEach, independent: true, steps }], { broken: 'check a' });
    expect(ran).toEqual(['backup a', 'migrate a', 'check a']);
  });

  test('stays finished, and does not run its finally again', async () => {
    const { result, ran } = await lastTry([{ id: 'tenant', forEach, steps: [own('work')], finally: [own('notice')] }]);
    expect([result.steps.find(({ path }) => path === 'tenant[a]').status, ran]).toEqual(['succeeded', []]);
  });
});

describe('while an item is out of the list', () => {
  const request = (items, more) => ({ retryFailed: true, params: { items }, ...more });

  test('an undo of what its rounds ran on reaches its once record', async () => {
    const world = engineWorld();
    const fill = step(
      'fill',
      { name: 'round ${{ round }}' },
      { forEach, once: true, continueOnError: true, repeat: { until: 'round == 3' } },
    );
    const ending = (last) => ({
      params,
      steps: [step('up', {}, { undo: body('down') }), fill, step('last', last, { idempotent: true })],
    });
    world.broken.add('round 2').add('last');
    // A lost step keeps the first try from being undone.
    await world.run(ending({ lost: true }), request(['a']));
    await world.run(ending({}), request([]));
    expect(world.news().at(-1)).toBe('down');
    expect((await world.run(ending({}), { params: { items: ['a'] } })).error?.code).toBe('locked');
  });

  test('a --rerun that has not got to it still holds', async () => {
    const world = engineWorld();
    const workflow = {
      params,
      steps: [step('first', {}, { fresh: true }), own('work', { forEach, once: true }), step('last')],
    };
    world.broken.add('last');
    await world.run(workflow, request(['a']));
    world.broken.add('first');
    await world.run(workflow, request(['a'], { rerun: ['work'] }));
    world.broken.delete('first');
    await world.run(workflow, request([]));
    world.news();
    await world.run(workflow, request(['a']));
    expect(world.news()).toContain('work a');
  });
});

test('a finished group whose if is false in a retry shows as skipped', async () => {
  const world = engineWorld();
  const workflow = {
    params,
    steps: [{ id: 'group', if: 'params.tag == "v1"', steps: [step('inner')] }, step('last', { fails: 1 })],
  };
  await world.run(workflow, { params: { items: [] } });
  const { result } = await world.run(workflow, { retryFailed: true, params: { items: [], tag: 'v2' } });
  expect(result.steps[0]).toMatchObject({ path: 'group', status: 'skipped' });
});
