// Cursors and `once` records as formats 1 and 2 had them.
import type { Outputs } from '@kubestep/base';
import type { Cursor } from '../../../ledger/entries.ts';
import type { OnceRecord } from '../../../ledger/once.ts';
import type { OldCursor } from './types.ts';

export function upgradeCursor({ round, outputs, inputs, spoilt, unjudged }: OldCursor): Cursor {
  if (unjudged) return { round: round - 1, outputs: unjudged.previous, inputs, next: { outputs } };
  return { round, outputs, inputs, next: spoilt && 'unusable' };
}

interface OldRecord {
  status: string;
  outputs?: Outputs;
  cursor?: OldCursor;
  underminedBy?: string;
  idempotent?: true;
  resolved?: true;
}

/** Work that had lost its footing was stored as lost. */
export function upgradeOnce(data: unknown): OnceRecord {
  const { cursor, idempotent, resolved: _, outputs = {}, ...record } = data as OldRecord;
  const status = record.underminedBy === undefined ? record.status : cursor ? 'failed' : 'succeeded';
  const rest = status === 'succeeded' ? { outputs } : { cursor: cursor && upgradeCursor(cursor), stopped: idempotent };
  return { ...record, status, ...rest } as OnceRecord;
}
