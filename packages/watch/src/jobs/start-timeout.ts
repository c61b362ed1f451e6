import { after, formatDuration, KubestepError } from '@kubestep/base';
import { type MonoTypeOperatorFunction, Observable } from 'rxjs';
import { titleOf } from '../objects.ts';
import { diagnoseJob } from './diagnose.ts';
import type { JobView } from './job-view.ts';

export const defaultStartTimeout = 120_000;

/**
 * Passes the views on, and errors with code `failed` once the Job has been unable to start for this long,
 * or at once if it never can. The clock runs only while there is such a cause, so a slow pull does not count.
 */
export function failIfStuck(
  startTimeout = defaultStartTimeout,
  diagnose = diagnoseJob,
): MonoTypeOperatorFunction<JobView> {
  return (views) =>
    new Observable<JobView>((subscriber) => {
      let cancel: (() => void) | undefined;
      let message = '';
      let pullingFor: string | undefined;
      const fail = (details: string[]): void => subscriber.error(new KubestepError('failed', message, { details }));
      subscriber.add(() => cancel?.());
      return views.subscribe({
        error: (error: unknown) => subscriber.error(error),
        complete: () => subscriber.complete(),
        next: (view) => {
          subscriber.next(view);
          if (subscriber.closed) return;
          const { reason, stuck, failedPull } = diagnose(view);
          if (!stuck || !view.job) {
            cancel?.();
            [cancel, pullingFor] = [undefined, undefined];
            return;
          }
          // An old kubelet's back-off message drops the cause that the error before it gave.
          const dropsCause = failedPull?.hasCause === false && failedPull.container === pullingFor;
          if (!dropsCause) message = `${titleOf('Job', view.job.metadata)} ${reason}`;
          pullingFor = failedPull?.container;
          if (stuck === 'fatal') return fail([]);
          cancel ??= after(startTimeout, () =>
            fail([`It was still so after the start timeout of ${formatDuration(startTimeout)}.`]),
          );
        },
      });
    });
}
