// The one switch on a record's format. What formats 1 and 2 meant is in `frozen`, and nothing else knows of them.
import { gunzipSync } from 'node:zlib';
import type { RecordName } from '@kubestep/workflow';
import { upgradeOnce } from './frozen/once.ts';
import { replay } from './frozen/replay.ts';
import { linesOf } from './frozen/to-ledger.ts';
import type { OldChange, OldRun } from './frozen/types.ts';
import type { StoredLine } from './stored-run.ts';

export { withoutLastLines } from './frozen/last-lines.ts';

export const presentFormat = 3;

export const isKnownFormat = (format: unknown): format is number => format === 1 || format === 2 || format === 3;

/** The parts of a run are upgraded together, by `upgradeRun`. */
export const upgradeRecord = (kind: RecordName['kind'], format: number, data: unknown): unknown =>
  format < presentFormat && kind === 'once' ? upgradeOnce(data) : data;

export interface RunParts {
  head: object;
  /** Its snapshot, or empty. */
  text: string;
  changes: readonly unknown[];
  /** How many changes came before those. */
  before: number;
}

/** Undefined if the parts do not say how the run began. */
export function upgradeRun(format: number, { head, text, changes, before }: RunParts): StoredLine[] | undefined {
  const snapshot: OldRun | undefined = text
    ? JSON.parse(gunzipSync(Buffer.from(text, 'base64')).toString())
    : undefined;
  const run = replay(format, snapshot, changes.slice((snapshot?.seq ?? 0) - before) as OldChange[]);
  const { cancelledBy } = head as { cancelledBy?: string };
  if (run && cancelledBy !== undefined && !run.result && !run.root.wrapUp)
    run.root.halt ??= {
      reason: 'cancel',
      error: { code: 'failed', message: `cancelled by ${cancelledBy}` },
      seq: run.seq,
    };
  return run && linesOf(run);
}
