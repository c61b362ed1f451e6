// A snapshot is mostly times and sequence numbers, each close to the one before. As differences they pack to half the size.
import type { Entry, StepEntry } from '../../ledger/entries.ts';
import type { StoredBlock, StoredLine } from './stored-run.ts';

type Series = (value: number) => number;

function differences(): Series {
  let last = 0;
  return (value) => {
    const difference = value - last;
    last = value;
    return difference;
  };
}

function sums(): Series {
  let last = 0;
  return (difference) => {
    last += difference;
    return last;
  };
}

function* recode(lines: Iterable<StoredLine>, newSeries: () => Series): Generator<StoredLine> {
  const [seq, time] = [newSeries(), newSeries()];
  const id = (work: number | null): number | null => (work === null ? null : seq(work));
  const entryOf = <T extends Entry | StepEntry>(given: T): T => {
    const entry: Entry | StepEntry = { ...given };
    if ('work' in entry) entry.work = seq(entry.work);
    entry.seq = seq(entry.seq);
    if ('at' in entry) entry.at = time(entry.at);
    if ('works' in entry) entry.works = Array.isArray(entry.works) ? entry.works.map(id) : id(entry.works);
    return entry as T;
  };
  const blockOf = (block: StoredBlock): StoredBlock => ({
    ...block,
    steps: block.steps.map((step) => {
      const state = { ...step.state };
      if ('startedAt' in state && state.startedAt !== undefined) state.startedAt = time(state.startedAt);
      if ('finishedAt' in state && state.finishedAt !== undefined) state.finishedAt = time(state.finishedAt);
      const items = step.items?.map((item) => ({
        ...item,
        task: typeof item.task === 'number' ? seq(item.task) : item.task,
        block: item.block && blockOf(item.block),
      }));
      return { ...step, state, items };
    }),
  });
  for (const line of lines) {
    if ('root' in line) yield { ...line, root: blockOf(line.root) };
    else yield 'entries' in line ? ({ ...line, entries: line.entries?.map(entryOf) } as StoredLine) : line;
  }
}

export const toDeltas = (lines: Iterable<StoredLine>): Iterable<StoredLine> => recode(lines, differences);

export const fromDeltas = (lines: Iterable<StoredLine>): StoredLine[] => [...recode(lines, sums)];
