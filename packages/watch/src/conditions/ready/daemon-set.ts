import { met, pending, type Verdict } from '../condition.ts';
import { unobserved } from '../has-condition.ts';
import type { Raw, V1DaemonSet } from './raw.ts';
import { count, isUnobserved, shortfall } from './workload.ts';

export function daemonSetReady(set: Raw<V1DaemonSet>): Verdict {
  if (isUnobserved(set)) return unobserved;
  const { spec, status } = set;
  const wanted = status?.desiredNumberScheduled ?? 0;
  const short = shortfall(wanted, 0, {
    scheduled: status?.currentNumberScheduled,
    updated: spec?.updateStrategy?.type === 'OnDelete' ? wanted : status?.updatedNumberScheduled,
    ready: status?.numberReady,
    available: status?.numberAvailable,
  });
  return short ? pending(short) : met(`is ready on ${count(wanted, 'node')}`);
}
