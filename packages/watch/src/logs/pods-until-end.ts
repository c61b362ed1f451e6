import { KubestepError } from '@kubestep/errors';
import {
  concat,
  defer,
  distinct,
  filter,
  map,
  mergeMap,
  type Observable,
  ReplaySubject,
  scan,
  take,
  takeUntil,
  takeWhile,
  tap,
} from 'rxjs';
import { hasEnded } from '../conditions/outcome.ts';
import type { Cluster } from '../connection/cluster.ts';
import { podsOfJob } from '../jobs/observe-job.ts';
import type { Job, Pod } from '../objects.ts';
import { observe, tellsState, type Update } from '../watch/observe.ts';
import type { Query } from '../watch/route.ts';

/** The pods of a query on Jobs or on pods, until all of its objects have ended or are gone. */
export function podsUntilEnd(cluster: Cluster, query: Query): Observable<readonly Pod[]> {
  const { group, kind } = query.resource;
  if (group === '' && kind === 'Pod') return untilEnd<Pod>(cluster, query).pipe(map(valuesOf));
  if (group !== 'batch' || kind !== 'Job') {
    throw new KubestepError('invalid', `only Jobs and pods have logs to follow, and a ${kind} has none`);
  }
  return defer(() => {
    const ended = new ReplaySubject<void>(1);
    const podsOf = (job: Job): Observable<[string, Pod[]]> => {
      const { name, namespace = '', uid } = job.metadata;
      const pods = observe<Pod>(cluster, podsOfJob({ namespace, name }, uid, job)).pipe(filter(tellsState));
      // The watch of the pods can trail that of the Job, so the last word is a fresh read.
      return concat(pods.pipe(takeUntil(ended)), pods.pipe(take(1))).pipe(map((update) => [uid, valuesOf(update)]));
    };
    return untilEnd<Job>(cluster, query).pipe(
      tap({ complete: () => ended.next() }),
      mergeMap(valuesOf),
      distinct(({ metadata }) => metadata.uid),
      mergeMap(podsOf),
      scan((all, [uid, pods]) => all.set(uid, pods), new Map<string, Pod[]>()),
      map((all) => [...all.values()].flat()),
    );
  });
}

const valuesOf = <T>({ objects }: Update<T>): T[] => [...objects.values()];

function untilEnd<T extends Job | Pod>(cluster: Cluster, query: Query): Observable<Update<T>> {
  return observe<T>(cluster, query).pipe(
    filter(tellsState),
    // With no changes and no objects, nothing has existed yet.
    takeWhile((update) => update.changes.length === 0 || !valuesOf(update).every(hasEnded), true),
  );
}
