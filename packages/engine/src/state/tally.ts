// Kept up to date change by change, so that a decision about 10,000 items does not have to look at each.
import type { Instance, Tally, Task } from './state.ts';

const isUnderWay = (status: Task['status']): boolean => status === 'running' || status === 'retrying';
const isFatal = (status: Task['status']): boolean => status === 'lost' || status === 'cancelled';

/** For instances that have not begun, or whose success was kept. */
export function freshTally(instances: readonly Instance[]): Tally {
  return { underWay: [], failed: 0, fatal: 0, firstPending: nextPending(instances, 0) };
}

/** `instances` are those after the one at `index` has left the status `before`. */
export function retally(tally: Tally, instances: readonly Instance[], index: number, before: Task['status']): Tally {
  const status = instances[index]?.do.status ?? before;
  if (status === before) return tally;
  const others = tally.underWay.filter((other) => other !== index);
  return {
    underWay: isUnderWay(status) ? [...others, index] : others,
    failed: tally.failed + Number(status === 'failed') - Number(before === 'failed'),
    fatal: tally.fatal + Number(isFatal(status)) - Number(isFatal(before)),
    firstPending: nextPending(instances, Math.min(tally.firstPending, status === 'pending' ? index : instances.length)),
  };
}

/** The length of the list if there is none. */
export function nextPending(instances: readonly Instance[], from: number): number {
  let index = from;
  while (index < instances.length && instances[index]?.do.status !== 'pending') index++;
  return index;
}
