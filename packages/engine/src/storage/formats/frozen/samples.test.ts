import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { engineWorld, said } from '../../../../../../test/support/engine.ts';
import { readRun } from '../../../index.ts';

const read = (name) =>
  JSON.parse(readFileSync(new URL(`../../../../../../test/fixtures/format-2/${name}.json`, import.meta.url), 'utf8'));
const samples = read('between-tries');

async function worldOf({ records }) {
  const world = engineWorld();
  for (const { name, text } of records) await world.store.write(name, text, undefined);
  return world;
}

async function runOn(sample, request) {
  const world = await worldOf(sample);
  return { ...(await world.run(sample.workflow, request)), started: world.started() };
}

test('a stored round that until has not seen ends its step, with no further round', async () => {
  const { result, started } = await runOn(samples.unjudged, { params: { tag: 'v3' } });
  expect([result.status, result.steps[1].outputs, started]).toEqual(['succeeded', { n: 2 }, ['first v3', 'last']]);
});

test('a stored run that restored such a round is retried with that step kept', async () => {
  const { result, started } = await runOn(samples.restored, { retryFailed: true, params: { tag: 'v3' } });
  expect([result.steps[1].outputs, started]).toEqual([{ n: 2 }, ['last']]);
});

test('a stored item knows what it missed while it was out of the list', async () => {
  const outcome = await runOn(samples.absent, { retryFailed: true, params: { tag: 'v2', items: ['a'] } });
  expect(said(outcome)).toContain('step "each[a]": it needs step "first", which runs again with other inputs');
});

test('a stored step that was resolved after its cleanup is still kept', async () => {
  const { result, started } = await runOn(read('resolved').afterCleanup, { retryFailed: true });
  expect({ status: result.status, started }).toEqual({ status: 'succeeded', started: ['last'] });
});

test('a stored run stays ended when a resolve has left it nothing to undo', async () => {
  const world = await worldOf(read('resolved').besideSuccess);
  const { result } = await readRun({ name: 'orders', directory: '.', plugins: world.plugins() }, undefined);
  expect(result?.status).toBe('failed');
});
