import type { BuiltinKinds } from '../../resources/builtin-types.ts';
import { met, pending, type Verdict } from '../condition.ts';
import { unobserved } from '../generation.ts';
import { describeOldPods, describeReady, isUnobserved, shortfall, untilDeleted } from './workload.ts';

/** Its pods need not be read: one that is terminating still counts as a replica, and no longer as updated. */
export function statefulSetReady(set: BuiltinKinds['statefulsets']): Verdict {
  if (isUnobserved(set)) return unobserved;
  const { spec, status } = set;
  const wanted = spec?.replicas ?? 1;
  const updated = status?.updatedReplicas ?? 0;
  const isOnDelete = spec?.updateStrategy?.type === 'OnDelete';
  const partition = spec?.updateStrategy?.rollingUpdate?.partition ?? 0;
  const short =
    shortfall(wanted, status?.replicas ?? 0, {
      ready: status?.readyReplicas,
      available: spec?.minReadySeconds ? status?.availableReplicas : wanted,
    }) ?? shortfall(isOnDelete ? 0 : Math.max(0, wanted - partition), 0, { updated });
  if (short) return pending(short);
  if (updated >= wanted) return met(describeReady(wanted));
  return pending(
    describeOldPods(
      wanted,
      updated,
      isOnDelete ? untilDeleted : `which they run until its partition of ${partition} is lowered`,
    ),
  );
}
