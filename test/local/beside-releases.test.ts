// Each released kubestep and this one, on one store.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folder } from '../support/folder.ts';
import { kubestep } from '../support/process.ts';
import { released, startReleased } from '../support/released.ts';

const work = (id, keys) => ({
  id,
  exec: {
    env: { TAG: '${{ params.tag }}' },
    script: `echo "${id} $TAG" | tee -a done; while [ -e hold-${id} ]; do sleep 0.1; done; [ ! -e fail-${id} ]`,
  },
  ...keys,
});

function setUp(context, steps, ...markers) {
  const workflow = JSON.stringify({
    version: 1,
    name: 'orders',
    lock: 'db',
    params: { tag: { default: 'v1' } },
    steps,
  });
  const cwd = folder(context, { 'w.json': workflow, ...Object.fromEntries(markers.map((name) => [name, ''])) });
  return {
    cwd,
    done: () => readFileSync(join(cwd, 'done'), 'utf8').trim().split('\n'),
    mend: (name) => rmSync(join(cwd, name)),
  };
}

const run = (...more) => ['run', 'w.json', '--local', ...more];

describe.for(['0.1.0', '0.2.0'])('%s', (version) => {
  const steps = [work('a', { once: '${{ params.tag }}' }), work('b', { once: '${{ params.tag }}', forEach: [1] })];
  const statusOf = (tag) => ['status', 'orders', '--local', '--step', 'b', '--key', tag, '--wait'];

  test.concurrent('its once records count, and stay as its init containers read them', async (context) => {
    const box = setUp(context, steps);
    await released(run(), { ...box, version });
    for (const tag of ['v1', 'v2', 'v3', 'v4', 'v5'])
      expect((await kubestep(run('--set', `tag=${tag}`), box)).code).toBe(0);
    const { code } = await released(statusOf('v1'), { ...box, version });
    expect({ code, first: box.done().filter((line) => line.endsWith('v1')) }).toEqual({
      code: 0,
      first: ['a v1', 'b v1'],
    });
  });

  test.concurrent('it refuses the records of this version, and repeats nothing', async (context) => {
    const box = setUp(context, steps);
    await kubestep(run(), box);
    for (const args of [run(), run('--name', 'other'), statusOf('v1')]) {
      const { code, stderr } = await released(args, { ...box, version });
      expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('has format 3') });
    }
    expect(box.done()).toEqual(['a v1', 'b v1']);
  });

  test.concurrent('while it holds the lock, this version waits', async (context) => {
    const box = setUp(context, [work('a')], 'hold-a');
    const holding = startReleased(run(), { ...box, version });
    await holding.printed('a v1');
    expect((await kubestep(run('--name', 'other', '--lock-timeout=0'), box)).code).toBe(6);
    box.mend('hold-a');
    expect([(await holding.done).code, (await kubestep(run('--name', 'other'), box)).code]).toEqual([0, 0]);
  });
});

test.concurrent('a run that 0.1.0 left failed is retried, and judged by the params that each step reads', async (context) => {
  const box = setUp(context, [work('a'), work('b')], 'fail-b');
  expect((await released(run(), box)).code).toBe(1);
  box.mend('fail-b');
  expect((await kubestep(run('--retry-failed', '--set', 'tag=v2'), box)).stderr).toContain(
    'step "a": its inputs have changed (param "tag")',
  );
  expect([(await kubestep(run('--retry-failed'), box)).code, box.done()]).toEqual([0, ['a v1', 'b v1', 'b v1']]);
});
