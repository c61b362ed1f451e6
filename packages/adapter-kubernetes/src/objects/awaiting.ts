import type { StepContext } from '@kubestep/engine';
import { type Cluster, type KubeObject, type WaitOptions, waitForAll } from '@kubestep/watch';
import { firstValueFrom, fromEvent, takeUntil } from 'rxjs';

/** A wait reads once more at its deadline, and then says what it last saw. */
export const waitGrace = 5000;

/** Waits until the step's deadline, reporting to the step. */
export function awaitObjects(
  cluster: Cluster,
  targets: Parameters<typeof waitForAll>[1],
  conditions: Parameters<typeof waitForAll>[2],
  context: StepContext<unknown>,
  options: WaitOptions = {},
): Promise<KubeObject[]> {
  context.signal.throwIfAborted();
  const waiting = waitForAll(cluster, targets, conditions, {
    ...options,
    timeout: Math.max(1, context.deadline - Date.now()),
    onProgress: (reason) => context.progress(reason),
    onWarning: (message) => context.warn(message),
  });
  return firstValueFrom(waiting.pipe(takeUntil(fromEvent(context.signal, 'abort'))));
}
