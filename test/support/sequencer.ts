import { basename } from 'node:path';
import { BaseSequencer } from 'vitest/node';

// The first needs no cluster, so it uses the time that the others wait for theirs.
const longest = [
  'install',
  'all',
  'crashes',
  'long-migrations',
  'job-bases',
  'stalled-reader',
  'html-report',
  'stored-format',
  'histories',
];
const slowestProjects = ['cluster', 'oldest', 'package'];

const placeIn = (list, name) => (list.includes(name) ? list.indexOf(name) : list.length);
const fileRank = ({ moduleId }) => placeIn(longest, basename(moduleId, '.test.ts'));
const projectRank = ({ project }) => placeIn(slowestProjects, project.name);

/** Starts the files that take longest first, so that none is left running alone at the end. */
export class LongestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => fileRank(a) - fileRank(b) || projectRank(a) - projectRank(b));
  }
}
