// Formats 1 and 2 held a failure's last lines among its details. They must not be copied into a record of today.
import type { StoredFailure } from '../../../ledger/entries.ts';
import type { StoredLine } from '../stored-run.ts';

const heading = / ?Its last lines:$/;

/** Gives the run with each failure naming its lines by a key, and the lines by that key. */
export function withoutLastLines(run: Iterable<StoredLine>): { run: StoredLine[]; logs: Map<string, string[]> } {
  const logs = new Map<string, string[]>();
  const part = (error: StoredFailure): StoredFailure => {
    const { details = [] } = error;
    const at = details.findIndex((line) => heading.test(line));
    const next = details.findIndex((line, position) => position > at && !line.startsWith('  '));
    const end = next < 0 ? details.length : next;
    if (at < 0 || end === at + 1) return error;
    const lines = details.slice(at + 1, end).map((line) => line.slice(2));
    // The key must not let anyone test a guess at the lines.
    const log = [...logs].find(([, known]) => known.join('\n') === lines.join('\n'))?.[0] ?? `old-${logs.size}`;
    logs.set(log, lines);
    const before = details.slice(0, at + 1).map((line) => line.replace(heading, ''));
    return { ...error, details: [...before.filter(Boolean), ...details.slice(end)], log };
  };
  const visit = (key: string, value: unknown): unknown => {
    // What a user gave may have any shape, and stays as it is.
    if (ofUsers.has(key) || typeof value !== 'object' || value === null) return value;
    if (key === 'error' || key === 'lastError') return part(value as StoredFailure);
    if (Array.isArray(value)) return value.map((entry) => visit('', entry));
    return Object.fromEntries(Object.entries(value).map(([name, entry]) => [name, visit(name, entry)]));
  };
  return { run: Array.from(run, (line) => visit('', line) as StoredLine), logs };
}

const ofUsers = new Set(['outputs', 'written', 'values', 'params', 'item', 'checkpoint']);
