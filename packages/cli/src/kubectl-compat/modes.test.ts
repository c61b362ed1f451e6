import { expect, test } from 'vitest';
import { readMode } from './modes.ts';

test.for([
  ['job', 'lost'],
  ['job-wr', 'lost'],
  ['job-we', 'met'],
])('for %s, a Job that is Complete only by an evicted pod is %s', ([mode, expected]) => {
  const status = { succeeded: 1, conditions: [{ type: 'Complete', status: 'True' }] };
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'it' }, spec: {}, status };
  const judge = (doubt) => {
    const lookup = Object.assign(() => [], { doubtAbout: () => doubt });
    const { state, lost } = readMode(mode, true).condition(job, lookup);
    return lost ? 'lost' : state;
  };
  expect({ evicted: judge('pod a was evicted'), sound: judge(undefined) }).toEqual({ evicted: expected, sound: 'met' });
});
