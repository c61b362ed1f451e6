// What happens to the result of one step or item: it is kept, it runs, or it is in doubt.
import type { ActionStep } from '@kubestep/workflow';
import { isOpenToAll, type OnceRecord } from '../model/once.ts';
import { withoutItems } from '../model/paths.ts';

export interface Fate {
  /** `maybe` runs if a value that only the run will know says so. `blocked` waits for `resolve`. */
  action: 'keep' | 'skip' | 'attach' | 'run' | 'maybe' | 'doubt' | 'blocked';
  reason: string;
  /** The reason without the item that it names, so that a fleet's items can be counted under one. */
  commonReason?: string | undefined;
  warning?: string | undefined;
  /** It runs with other inputs or another `once` key than it did. */
  differs?: boolean | undefined;
  /** It goes on from its cursor. */
  resumes?: boolean | undefined;
  /** It runs even if its `once` record says that it has succeeded. */
  forced?: boolean | undefined;
}

export const isToRun = ({ action }: Fate): boolean => action !== 'keep' && action !== 'skip';

/** All that bears on the fate of one instance. */
export interface Evidence {
  step: ActionStep;
  /** `done` is a success. `bad-outputs` ran to its end. `rounds` has a cursor, and has not ended. */
  result: 'none' | 'tried' | 'done' | 'bad-outputs' | 'rounds' | 'skipped';
  /** The round after its cursor ran, and gave bad outputs. */
  lastRoundHadBadOutputs: boolean;
  isResolved: boolean;
  isForgotten: boolean;
  isCleanedUp: boolean;
  /** The independent item around it was undone. */
  itemRestarts: boolean;
  /** The undone step that it ran on. */
  underminedBy: string | undefined;
  /** How its own inputs have changed, if they have. */
  ownChange: string | undefined;
  /** How a step before it puts it in doubt, if one does. */
  earlierChange: string | undefined;
  /** The same, but only for a step whose result it reads. That changes its inputs, which `once` does not excuse. */
  readChange: string | undefined;
  /** A step before it is to run. */
  earlierRuns: boolean;
  /** A step that needs it has to run. */
  isNeeded: boolean;
  outputsAreRead: boolean;
  /** Undefined for a step with no `once`, or whose result was made without one. */
  key: 'same' | 'changed' | 'unknown' | undefined;
  /** For the present key. `unknown` if that key is. */
  record: OnceRecord | 'unknown' | undefined;
  /** The inputs differ from those of the cursor in `record`. */
  recordCursorDiffers: boolean;
  flags: { rerun: boolean; keep: boolean };
}

const reasonNaming = (path: string, word: (path: string) => string): Pick<Fate, 'reason' | 'commonReason'> => ({
  reason: word(path),
  commonReason: word(withoutItems(path)),
});

export function fateOf(evidence: Evidence): Fate {
  const { step, result, flags, key, ownChange, earlierChange } = evidence;
  const hasRun = result !== 'none' && result !== 'skipped';
  const differs = key === 'changed' || (hasRun && (ownChange ?? earlierChange) !== undefined);
  if (flags.rerun) return { action: 'run', reason: '--rerun names it', differs, forced: true };
  if (evidence.isForgotten) return { action: 'run', reason: 'its "once" record was removed', differs, forced: true };
  if (key === 'changed') return { ...withoutResult(evidence, 'its "once" key has changed'), differs };
  if (!hasRun || result === 'tried') return { ...withoutResult(evidence, ''), differs };
  if (step.body.gate) {
    const why = evidence.earlierRuns
      ? 'a step before it runs again'
      : (ownChange ?? evidence.underminedBy) && 'its question has changed';
    return why ? { action: 'run', reason: `it asks again: ${why}` } : { action: 'keep', reason: 'it was approved' };
  }
  if (evidence.itemRestarts && !flags.keep && (key === undefined || evidence.underminedBy !== undefined)) {
    return { action: 'run', reason: 'its item was undone, and starts again', differs, forced: true };
  }
  const fate = result === 'rounds' ? ofRounds(evidence) : ofResult(evidence);
  // Its key reads what is still to run, and the result counts only for the key that it has.
  return key === 'unknown' && fate.action === 'keep'
    ? { action: 'maybe', reason: 'it runs if its "once" key changes', differs: true }
    : fate;
}

function withoutResult({ step, record, flags, recordCursorDiffers }: Evidence, reason: string): Fate {
  if (record === 'unknown') return { action: 'maybe', reason: 'depends on its "once" key' };
  if (record?.status === 'succeeded' && !record.summary)
    return { action: 'skip', reason: `"once": it succeeded in run ${record.run}` };
  if (record && !isOpenToAll(record)) {
    const { status, underminedBy, run } = record;
    const why = underminedBy
      ? reasonNaming(underminedBy, (path) => `it ran on step "${path}", which was undone, in run ${run}`)
      : { reason: `it ${status === 'lost' ? 'was lost' : 'is under way'} in run ${run}` };
    return { action: status === 'lost' ? 'blocked' : 'maybe', ...why };
  }
  const cursor = step.repeat && record?.cursor;
  if (!cursor) return { action: 'run', reason };
  const doubt = recordCursorDiffers
    ? 'its inputs have changed'
    : cursor.spoilt && !step.idempotent && 'its last round ran, but gave no usable outputs';
  const position = `round ${cursor.round} of run ${record.run}`;
  return doubt && !flags.keep
    ? { action: 'doubt', reason: `it has got to ${position}, and ${doubt}` }
    : { action: 'run', reason: `it goes on after ${position}` };
}

function ofRounds({
  step,
  flags,
  underminedBy,
  ownChange,
  earlierChange,
  readChange,
  lastRoundHadBadOutputs,
}: Evidence): Fate {
  const goOn: Fate = { action: 'run', reason: 'it goes on after its last round', resumes: true };
  if (flags.keep) return goOn;
  if (underminedBy !== undefined) {
    const why = reasonNaming(underminedBy, (path) => `its rounds ran on step "${path}", which was undone`);
    return { action: step.idempotent ? 'run' : 'doubt', ...why, forced: true };
  }
  const doubt =
    ownChange ??
    (step.once ? readChange : earlierChange) ??
    (lastRoundHadBadOutputs && !step.idempotent ? 'its last round ran, but gave no usable outputs' : undefined);
  return doubt === undefined
    ? goOn
    : { action: 'doubt', reason: `some of its rounds have run, and ${doubt}`, differs: true };
}

function ofResult(evidence: Evidence): Fate {
  const { step, flags, key, underminedBy, ownChange, earlierChange, isNeeded } = evidence;
  const hasBadOutputs = evidence.result === 'bad-outputs';
  const warning = hasBadOutputs ? 'it ran to its end, but its outputs were bad, so it has none' : undefined;
  if (flags.keep) return { action: 'keep', reason: '--keep names it', warning };
  const change = ownChange ?? earlierChange;
  const differs = change !== undefined;
  const again = (reason: string): Fate => ({
    action: step.idempotent ? 'run' : 'doubt',
    reason,
    differs,
    forced: true,
  });
  const isReversed = evidence.isCleanedUp && isNeeded && !evidence.isResolved;
  const reversed = 'its cleanup has reversed it, and a step that needs it has to run';
  if (key === undefined && isReversed) return { action: 'run', reason: reversed, differs };
  if (key === undefined && step.fresh && isNeeded)
    return { action: 'run', reason: 'it is fresh, and a step that needs it has to run', differs };
  if (underminedBy !== undefined) {
    const { reason, commonReason } = reasonNaming(underminedBy, (path) => `it ran on step "${path}", which was undone`);
    return { ...again(reason), commonReason };
  }
  if (isReversed) return again(`${reversed}, but "once" would skip it`);
  if (hasBadOutputs && evidence.outputsAreRead) return again('its outputs were bad, and another step reads them');
  if (key !== undefined)
    return {
      action: 'keep',
      reason: 'its "once" key is the same',
      warning: warning ?? (change && `it is kept, as "once" says, though ${change}`),
    };
  return change === undefined ? { action: 'keep', reason: 'it succeeded', warning } : again(change);
}
