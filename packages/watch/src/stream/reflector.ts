import { defer, filter, map, type Observable, repeat, switchMap, throwError, timer } from 'rxjs';
import { backoff } from '../connection/backoff.ts';
import type { Cluster } from '../connection/cluster.ts';
import { fromAbortable } from './from-abortable.ts';
import { currentVersion, list, type Scope } from './list.ts';
import {
  initialState,
  nextState,
  type ReflectorEvent,
  type ReflectorInput,
  type ReflectorState,
} from './reflector-state.ts';
import { watchOnce } from './watch-request.ts';

/** The three requests of a reflector. Each completes after the input that ends its state. */
export interface ListWatcher {
  list: Observable<ReflectorInput>;
  check: Observable<ReflectorInput>;
  watch(version: string): Observable<ReflectorInput>;
}

const pollIntervalMs = 5000;
// A longer timer would fire at once, and no server means a Retry-After of days.
const maxPauseMs = 3_600_000;

/**
 * Lists, then watches, until it is unsubscribed from or meets an error that retrying cannot mend.
 * It keeps no objects: it only passes on what the server says.
 */
export function reflect(server: ListWatcher): Observable<ReflectorEvent> {
  return defer(() => {
    let state = initialState;
    return defer(() => requestFor(state, server)).pipe(
      repeat(),
      map((input) => {
        const transition = nextState(state, input);
        state = transition.state;
        return transition.event;
      }),
      filter((event) => event !== undefined),
    );
  });
}

function requestFor(state: ReflectorState, server: ListWatcher): Observable<ReflectorInput> {
  if (state.phase === 'failed') return throwError(() => state.error);
  if (state.phase === 'polling') return timer(pollIntervalMs).pipe(switchMap(() => server.list));
  const request =
    state.phase === 'watching' ? server.watch(state.version) : state.phase === 'listing' ? server.list : server.check;
  if (!state.backoff) return request;
  return timer(Math.min(maxPauseMs, backoff(state.failures - 1, state.backoff.minMs))).pipe(switchMap(() => request));
}

export function listWatcherOf(cluster: Cluster, scope: Scope): ListWatcher {
  return {
    list: fromAbortable<ReflectorInput>(async (signal, emit) => {
      const listing = await list(cluster, scope, { signal, onRetry: (cause) => emit({ type: 'retrying', cause }) });
      return { type: 'listed', ...listing };
    }),
    check: fromAbortable<ReflectorInput>(async (signal, emit) => {
      const serverVersion = await currentVersion(cluster, scope, {
        signal,
        onRetry: (cause) => emit({ type: 'retrying', cause }),
      });
      return { type: 'checked', serverVersion };
    }),
    watch: (version) => watchOnce(cluster, scope, version),
  };
}
