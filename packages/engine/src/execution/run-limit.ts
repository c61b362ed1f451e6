import { formatBytes, limits } from '@kubestep/workflow';
import type { Outcome } from '../ledger/entries.ts';
import { type Ledger, sizeOf } from '../ledger/ledger.ts';

export const overRunLimit = `the run's outputs, errors and items would pass their limit of ${formatBytes(limits.runBytes)}`;

export const fitsRun = ({ bytes }: Ledger, value: unknown): boolean => bytes + sizeOf(value) <= limits.runBytes;

/** Past the limit of a run, only the fact of each end is stored. An `undo` or a `cleanup` does not fail for that. */
export function withinRunLimit(ledger: Ledger, outcome: Outcome, mayFail = true): Outcome {
  if (fitsRun(ledger, outcome)) return outcome;
  if ('error' in outcome) {
    const error = { ...outcome.error, message: outcome.error.message.slice(0, 200), details: [] };
    return { ...outcome, error, ...('outputs' in outcome && outcome.outputs && { outputs: overRunLimit }) };
  }
  if (sizeOf(outcome.outputs) <= 2) return outcome;
  if (!mayFail) return { ...outcome, outputs: overRunLimit };
  return {
    status: 'failed',
    how: 'completed',
    error: { code: 'failed', message: `it ran to its end, but ${overRunLimit}` },
  };
}
