import { BehaviorSubject, EMPTY, mergeAll, mergeMap, type Observable, Subject, takeUntil } from 'rxjs';
import type { Cluster } from '../connection/cluster.ts';
import type { KubeObject } from '../objects.ts';
import type { Diagnoser, FailureExplanation } from './diagnoser.ts';
import { jobDiagnoser } from './job-diagnoser.ts';
import { rolloutDiagnoser } from './rollout-diagnoser.ts';
import type { SideEvent } from './side-event.ts';

const diagnosers: readonly Diagnoser[] = [jobDiagnoser, rolloutDiagnoser];

const diagnoserFor = (object: KubeObject): Diagnoser | undefined => diagnosers.find((one) => one.handles(object));

interface DiagnoserState {
  /** Undefined once the object is no longer pending. Its last view stays, to explain a failure. */
  following: { updates: BehaviorSubject<KubeObject>; stop: Subject<void> } | undefined;
  view?: unknown;
}

/** Runs a diagnoser for each object that keeps a wait pending, for as long as `events` is subscribed to. */
export class Diagnoses {
  readonly #started = new Subject<Observable<SideEvent>>();
  readonly events: Observable<SideEvent> = this.#started.pipe(mergeAll());
  readonly #byUid = new Map<string, DiagnoserState>();
  readonly #cluster: Cluster;
  readonly #startTimeout: number | undefined;

  constructor(cluster: Cluster, startTimeout: number | undefined) {
    this.#cluster = cluster;
    this.#startTimeout = startTimeout;
  }

  update(object: KubeObject, isPending: boolean): void {
    const diagnoser = diagnoserFor(object);
    if (!diagnoser) return;
    const isWanted = isPending && diagnoser.isWorthFollowing(object);
    const known = this.#byUid.get(object.metadata.uid);
    if (!known?.following) {
      if (isWanted) this.#start(diagnoser, object);
    } else if (isWanted) {
      known.following.updates.next(object);
    } else {
      known.following.stop.next();
      known.following = undefined;
    }
  }

  #start(diagnoser: Diagnoser, object: KubeObject): void {
    const following = { updates: new BehaviorSubject(object), stop: new Subject<void>() };
    const diagnosis: DiagnoserState = { following };
    this.#byUid.set(object.metadata.uid, diagnosis);
    this.#started.next(
      diagnoser.follow(this.#cluster, object, following.updates, this.#startTimeout).pipe(
        takeUntil(following.stop),
        mergeMap((view): SideEvent[] => {
          diagnosis.view = view;
          const warnings = diagnoser.warnings(view).map((message) => ({ type: 'warning' as const, message }));
          return [...warnings, { type: 'diagnosis-changed' }];
        }),
      ),
    );
  }

  /** True while the first read of the related objects is still out. */
  isLoading(object: KubeObject): boolean {
    const diagnosis = this.#byUid.get(object.metadata.uid);
    return diagnosis?.following !== undefined && diagnosis.view === undefined;
  }

  describe(object: KubeObject): string | undefined {
    const { following, view } = this.#byUid.get(object.metadata.uid) ?? {};
    return following && view !== undefined ? diagnoserFor(object)?.describe(view) : undefined;
  }

  log(object: KubeObject): readonly string[] {
    const { following, view } = this.#byUid.get(object.metadata.uid) ?? {};
    return (following && view !== undefined && diagnoserFor(object)?.log?.(view)) || [];
  }

  doubt(object: KubeObject): string | undefined {
    const view = this.#byUid.get(object.metadata.uid)?.view;
    return view === undefined ? undefined : diagnoserFor(object)?.doubt?.(object, view);
  }

  explainFailure(object: KubeObject): Observable<FailureExplanation> {
    const lastView = this.#byUid.get(object.metadata.uid)?.view;
    return diagnoserFor(object)?.explainFailure(this.#cluster, object, lastView) ?? EMPTY;
  }
}
