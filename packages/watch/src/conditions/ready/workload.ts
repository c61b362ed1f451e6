import type { KubeObject, LabelSelector } from '../../objects.ts';
import { selectorText } from '../../resources/label-selector.ts';
import { type Lookup, met, pending, type Verdict } from '../condition.ts';
import { hasEnded } from '../outcome.ts';

interface Workload extends KubeObject {
  spec?: { selector: LabelSelector };
  status?: { observedGeneration?: number; terminatingReplicas?: number };
}

export const isUnobserved = ({ metadata, status }: Workload): boolean =>
  (status?.observedGeneration ?? 0) < (metadata.generation ?? 0);

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

/** An evicted pod stays, ended, until someone removes it. One that is being deleted is gone in a moment, unless held. */
const isLeftOver = (pod: KubeObject): boolean =>
  hasEnded(pod) && (!pod.metadata.deletionTimestamp || !!pod.metadata.finalizers?.length);

/**
 * The verdict on a workload whose counts are all as wanted. Its status stops counting a pod once that is terminating,
 * though it may still be writing, so the pods themselves are read.
 */
export function onceOthersAreGone(
  workload: Workload,
  wanted: number,
  reason: string,
  owns: (pod: KubeObject) => boolean,
  lookup: Lookup | undefined,
): Verdict {
  const terminating = workload.status?.terminatingReplicas;
  if (terminating && !lookup) return pending(`has ${count(terminating, 'pod')} still terminating`);
  if (!lookup && wanted > 0) return met(reason);
  // Its first spec has replaced no pod, and newer servers count those that are terminating.
  const showsNoneLeft = workload.metadata.generation === 1 || terminating === 0;
  const pods = lookup?.({
    resource: 'pods',
    labelSelector: selectorText(workload.spec?.selector),
    ...(showsNoneLeft
      ? { optional: 'whether a deleted namesake has left any pods' }
      : {
          neededFor: `Only its pods show whether an old one of ${workload.kind} ${workload.metadata.name} still runs`,
        }),
  });
  if (!pods) return pending(`${reason}, and its pods have not been read yet`);
  const left = pods.filter((pod) => owns(pod) && !isLeftOver(pod) && (wanted === 0 || pod.metadata.deletionTimestamp));
  const [first] = left.map(({ metadata }) => metadata.name).sort();
  if (first === undefined) return met(reason);
  return pending(`has ${count(left.length, 'pod')} still terminating: ${first}${left.length > 1 ? ' and others' : ''}`);
}

export const describeReady = (wanted: number): string =>
  wanted === 0 ? 'is scaled to 0' : `has ${count(wanted, 'replica')} ready`;

/** For pods that their controller will not replace by itself. */
export const describeOldPods = (wanted: number, updated: number, why: string): string =>
  `has ${wanted - updated} of ${count(wanted, 'pod')} on an old template, ${why}`;

export const untilDeleted = 'which under OnDelete they run until someone deletes them';

/** The first count that falls short, or else the surplus that has yet to stop. */
export function shortfall(
  wanted: number,
  total: number,
  counts: Record<string, number | undefined>,
): string | undefined {
  for (const [state, amount = 0] of Object.entries(counts)) {
    if (amount < wanted) return `has ${amount} of ${count(wanted, 'replica')} ${state}`;
  }
  if (total <= wanted) return undefined;
  return wanted === 0
    ? `still has ${count(total, 'replica')}`
    : `has ${count(total - wanted, 'surplus replica')} to stop`;
}
