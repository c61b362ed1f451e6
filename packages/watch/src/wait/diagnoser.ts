import type { Observable } from 'rxjs';
import type { Cluster } from '../connection/cluster.ts';
import type { KubeObject } from '../objects.ts';

export interface FailureExplanation {
  message: string;
  exitCode?: number | undefined;
  details?: readonly string[] | undefined;
  log?: readonly string[] | undefined;
}

/** Finds out from other objects, such as pods and events, why an object of one kind is pending or has failed. */
export interface Diagnoser<T extends KubeObject = KubeObject, View = unknown> {
  handles(object: KubeObject): object is T;
  /** False if the object's own status already says all, so that it costs no request. */
  isWorthFollowing(object: T): boolean;
  /**
   * Emits a view once the related objects have been read, and after each change. An error fails the wait.
   * With no `startTimeout`, an object that cannot start is only reported.
   */
  follow(cluster: Cluster, object: T, updates: Observable<T>, startTimeout: number | undefined): Observable<View>;
  /** Reads on from the object's name, such as `cannot pull the image "x"`. Undefined if there is nothing to add. */
  describe(view: View): string | undefined;
  /** What the pod in that description last printed, for a timeout. */
  log?(view: View): readonly string[];
  warnings(view: View): string[];
  /** What in the last view speaks against the success that the object now claims. */
  doubt?(object: T, lastView: View): string | undefined;
  /** Emits at most once, and must end within a second or two. `lastView` is the last that `follow` gave. */
  explainFailure(cluster: Cluster, object: T, lastView: View | undefined): Observable<FailureExplanation>;
}
