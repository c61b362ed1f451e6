// What to do about one step or item, once it is known how its earlier work stands.
import type { Cause, Cursor } from '../ledger/entries.ts';
import type { Work } from '../ledger/ledger.ts';
import type { OnceRecord } from '../ledger/once.ts';
import type { Reason, Standing } from '../ledger/standing.ts';

export type Verdict =
  /** `accepts`: on a person's word. `once`: under a key that it has got since. */
  | { action: 'keep'; work: Work; accepts?: true | undefined; once?: string | undefined; despite?: Reason | undefined }
  /** `work` is an earlier try's skip for the same record. */
  | { action: 'skip'; record: OnceRecord; work?: Work | undefined }
  /** `drops` is the work whose place it takes, and `record` the one that its cursor is from. */
  | ({ action: 'run' } & Rerun)
  /** It depends on a value that only the run will know, or on a run that is under way. */
  | { action: 'maybe'; on: 'key' | 'earlier-step' }
  | { action: 'doubt'; reason: Reason; cursor?: Cursor | undefined; record?: OnceRecord | undefined }
  /** A record says that it is under way or lost, or has lost its footing. */
  | { action: 'blocked'; record: OnceRecord | undefined }
  | { action: 'moved'; record: OnceRecord }
  /** For a run that is carried on. */
  | { action: 'attach' }
  | { action: 'ended'; status: string; hasOtherInputs?: boolean | undefined };

export interface Rerun {
  cause: Cause;
  reason?: Reason | { why: 'rerun' | 'forgotten' | 'key' } | undefined;
  cursor?: Cursor | undefined;
  record?: OnceRecord | undefined;
  drops?: Work | undefined;
  overrides?: true | undefined;
}

export interface Leave {
  idempotent: boolean;
  gate: boolean;
  /** What stands is another run's record, and not this run's own work. */
  isRecord: boolean;
  /** `--rerun` or `--keep` names it, or names it if it is in doubt. */
  rerun: 'always' | 'if-in-doubt' | undefined;
  keep: 'always' | 'if-in-doubt' | undefined;
}

/** The workflow itself asks for these to be done again. */
const asked = new Set<Reason['why']>(['dropped', 'item-undone', 'cleaned-up', 'fresh']);

/** `use` is to keep the result or to go on from the cursor, and `accept` the same on a person's word. */
export function actionFor(standing: Standing, leave: Leave): 'use' | 'accept' | 'run' | 'rerun' | 'doubt' | 'blocked' {
  if (standing.is === 'unknown') return 'blocked';
  if (leave.rerun === 'always') return 'rerun';
  if (standing.is === 'absent') return 'run';
  if (standing.is !== 'stale') return 'use';
  const { reason, cursor } = standing;
  if (leave.gate) return 'run';
  if (leave.isRecord && reason.why === 'undermined') return 'blocked';
  if (leave.keep === 'always') return 'accept';
  if (asked.has(reason.why)) return 'run';
  // Rounds start again only if what they did is gone. Otherwise they might as well go on, and only a person can tell.
  if (leave.idempotent && !leave.isRecord && (!cursor || reason.why === 'undermined')) return 'run';
  return leave.rerun ? 'rerun' : leave.keep ? 'accept' : 'doubt';
}

export const isToRun = ({ action }: Verdict): boolean => action !== 'keep' && action !== 'skip' && action !== 'ended';

/** The work that counts for this try with no new entry in the ledger. */
export const keptAsItIs = (verdict: Verdict): Work | undefined =>
  verdict.action === 'skip' || (verdict.action === 'keep' && !verdict.accepts && verdict.once === undefined)
    ? verdict.work
    : undefined;
