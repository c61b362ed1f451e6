import { messageOf } from '@kubestep/base';
import type { EndedAttempt } from '../model/state.ts';
import { kindOf } from '../model/tree.ts';
import type { DriverContext } from './driver-context.ts';
import { longestSilenceMs, unlessSilent } from './plugin-calls.ts';
import { stepContext } from './step-context.ts';

/** Once an attempt's outcome is stored, passes it on to its `once` record and lets the step kind tidy up. */
export async function tidy(driver: DriverContext, ended: EndedAttempt): Promise<void> {
  const { journal, session, leaving, evaluator } = driver;
  const { instance, phase, number, round, outcome, launch } = ended;
  // Whether a round's work is kept depends on whether another follows.
  if (evaluator) await driver.waitUntil(() => instance.do.status !== 'round-ended');
  await journal.flush();
  await driver.once.sync(instance);
  // Tidying could remove a log that is still being read.
  await driver.eventBuffer.released();
  const named = session.kinds.get(kindOf(ended));
  if (named?.kind.release) {
    const controller = new AbortController();
    const options = { node: { instance, phase }, launch, attempt: number, round, signal: controller.signal };
    try {
      await unlessSilent(`release() of plugin "${named.plugin}"`, longestSilenceMs, leaving, (onProgress) =>
        named.kind.release?.(launch.checkpoint, {
          ...stepContext(driver, { ...options, onProgress }),
          outcome,
          ...(ended.discard && { discard: true }),
          checkpoint: async () => {},
        }),
      );
    } catch (error) {
      if (leaving.aborted) return;
      stepContext(driver, options).warn(`plugin "${named.plugin}" could not tidy up: ${messageOf(error)}`);
    } finally {
      controller.abort();
    }
  }
  journal.record({ type: 'released', key: launch.key });
}
