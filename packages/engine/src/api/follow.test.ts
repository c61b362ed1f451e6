import { lastValueFrom } from 'rxjs';
import { expect, test, vi } from 'vitest';
import { engineWorld, step } from '../../../../test/support/engine.ts';
import { watchRun } from '../index.ts';

test('with a timeout of 0, a slow store still gives the result of a run that has ended', async ({ onTestFinished }) => {
  const world = engineWorld();
  await world.run({ steps: [step('a')] });
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const read = (name) => vi.advanceTimersByTimeAsync(2000).then(() => world.store.read(name));
  const plugins = [{ name: 'slow', store: () => ({ ...world.store, read }) }];
  const { result } = await lastValueFrom(watchRun('orders', { plugins, timeout: 0 }));
  expect(result.status).toBe('succeeded');
});
