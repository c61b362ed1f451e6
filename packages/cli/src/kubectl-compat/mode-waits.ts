import type { Cluster, KubeObject, Target } from '@kubestep/watch';
import {
  type Condition,
  created,
  isForbidden,
  met,
  ready,
  selectorText,
  type WaitOptions,
  waitForAll,
} from '@kubestep/watch';
import { catchError, forkJoin, map, mergeMap, type Observable, tap, throwError } from 'rxjs';
import type { Mode } from './modes.ts';

/** Gives the options afresh for each of several waits in a row, so that they share one deadline. */
export type Options = () => WaitOptions;

type Wait = (cluster: Cluster, target: Target, mode: Mode, options: Options) => Observable<KubeObject[]>;

const direct: Wait = (cluster, target, { condition, together }, options) =>
  waitForAll(cluster, [target], condition, { ...options(), together });

const anything: Condition = () => met('was read');

/** With no exact match, the name is a prefix, as it is for `kubectl describe`. */
const jobsByName: Wait = (cluster, target, mode, options) => {
  const { name = '' } = target;
  const exactly = (): Observable<KubeObject[]> => direct(cluster, target, mode, options);
  // The Job of release 10 must not pass for that of release 1, which has yet to be created.
  const splitsNumber = (other: string): boolean => /^\d\d$/.test(other.slice(name.length - 1, name.length + 1));
  const filter = ({ metadata }: KubeObject): boolean => metadata.name.startsWith(name) && !splitsNumber(metadata.name);
  const byPrefix = { ...target, name: undefined, filter, filterText: `a name that starts with "${name}"` };
  const existing = (): Observable<KubeObject[]> => waitForAll(cluster, [target], anything, options());
  return existing().pipe(
    mergeMap((found) => {
      if (found.length > 0) return exactly();
      return waitForAll(cluster, [byPrefix], mode.condition, options()).pipe(
        tap((jobs) => {
          const names = jobs.map(({ metadata }) => metadata.name);
          if (!names.includes(name))
            options().onWarning?.(`no Job is named "${name}", so it stood for ${names.join(', ')}`);
        }),
        // A Role with resourceNames allows no search by prefix.
        catchError((error: unknown) => (isForbidden(error) ? exactly() : throwError(() => error))),
      );
    }),
  );
};

const services: Wait = (cluster, target, mode, options) => {
  const behind = ({ metadata: { name, namespace }, spec }: KubeObject): Observable<KubeObject[]> => {
    const labelSelector = selectorText({ matchLabels: (spec as { selector?: Record<string, string> }).selector });
    return labelSelector
      ? direct(cluster, { resource: 'pods', namespace, labelSelector }, mode, options)
      : waitForAll(cluster, [{ resource: 'services', namespace, name }], ready, options());
  };
  return waitForAll(cluster, [target], created, options()).pipe(
    mergeMap((found) => forkJoin(found.map(behind))),
    map((groups) => groups.flat()),
  );
};

export const waitInMode: Wait = (cluster, target, mode, options) => {
  const wait = mode.kind === 'service' ? services : mode.kind === 'job' && target.name ? jobsByName : direct;
  return wait(cluster, target, mode, options);
};
