import { ApiError } from '@kubestep/watch';
import type { StepContext } from '@kubestep/workflow';
import type { WrittenObject } from './written-fields.ts';

/** The checkpoint of a step that writes and may then wait. It is part of the stored format. */
export interface WriteCheckpoint {
  written: boolean;
  /** The objects that a `delete` chose. */
  uids?: string[];
  /** What a `patch` wrote, so that another runner can tell whether it is still there. */
  patched?: WrittenObject | undefined;
  /** The workloads whose pod template the step has changed, or was about to. */
  live?: string[];
}

/** Stores that a write is about to be sent, and fails if the lock was lost. `live` names a workload that it rolls out. */
export type Announce = (live?: string) => Promise<void>;

const mostNamed = 5;

/**
 * Makes the writes and gives their results, or undefined if an earlier runner has made them. Each is announced before
 * it is sent, and counts as having taken effect from then on, so that no crash can cost it its `undo`. Only a plain
 * refusal takes that back. `toStore` adds to each checkpoint, from the results so far.
 */
export async function writeOnce<T>(
  context: StepContext<WriteCheckpoint>,
  writes: readonly ((announce: Announce) => Promise<T>)[],
  toStore: (results: T[]) => Partial<WriteCheckpoint> = () => ({}),
): Promise<T[] | undefined> {
  if (context.restored?.written) return undefined;
  const results: T[] = [];
  if (writes.length === 0) return results;
  let live = context.restored?.live ?? [];
  const store = (written: boolean, tookEffect: boolean): Promise<void> => {
    const names = live.slice(0, mostNamed).join(', ') + (live.length > mostNamed ? ' and others' : '');
    const data = { ...toStore(results), written, ...(live.length > 0 && { live }) };
    return context.checkpoint(data, { tookEffect, ...(live.length > 0 && tookEffect && { live: names }) });
  };
  const mayHaveWrittenBefore = context.attempt > 1 || !!context.restored || (context.round ?? 1) > 1;
  for (const write of writes) {
    const liveBefore = live;
    let isAnnounced = false;
    const announce: Announce = (name) => {
      // An undo or a cleanup puts back what was there, which stands on none of this run's steps.
      if (name !== undefined && !context.phase) live = [...new Set([...live, name])].slice(0, mostNamed + 1);
      isAnnounced = true;
      return store(false, true);
    };
    try {
      results.push(await write(announce));
    } catch (error) {
      if (isAnnounced && wasRefused(error) && !mayHaveWrittenBefore && results.length === 0) {
        live = liveBefore;
        await store(false, false);
      }
      throw error;
    }
  }
  await store(true, true);
  return results;
}

const wasRefused = (error: unknown): boolean =>
  error instanceof ApiError ? !error.uncertain : (error as { code?: unknown }).code === 'invalid';
