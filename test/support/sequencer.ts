import { BaseSequencer } from 'vitest/node';

const longest = [
  'all',
  'crashes',
  'install',
  'long-migrations',
  'job-bases',
  'stored-format',
  'stalled-reader',
  'histories',
  'small-histories',
];

/** Starts the files that take longest first, so that none is left running alone at the end. */
export class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) => longest.some((name) => moduleId.endsWith(`/${name}.test.ts`));
    return (await super.sort(files)).toSorted((a, b) => Number(isLong(b)) - Number(isLong(a)));
  }
}
