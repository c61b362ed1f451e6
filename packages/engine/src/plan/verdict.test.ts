import { expect, test } from 'vitest';
import { actionFor } from './verdict.ts';

const cursor = { round: 2, outputs: {}, inputs: 'hash' };
const stale = (why, more) => ({ is: 'stale', reason: { why }, ...more });
const leaves = {
  nothing: {},
  idempotent: { idempotent: true },
  gate: { gate: true },
  record: { isRecord: true, idempotent: true },
  '--rerun': { rerun: 'always' },
  '--keep': { keep: 'always' },
  '--rerun [?]': { rerun: 'if-in-doubt' },
  '--keep [?]': { keep: 'if-in-doubt' },
};

test.for([
  // The columns are the keys of `leaves`.
  [{ is: 'absent' }, 'run run run run rerun run run run'],
  [{ is: 'valid' }, 'use use use use rerun use use use'],
  [{ is: 'partial', cursor }, 'use use use use rerun use use use'],
  [{ is: 'unknown' }, 'blocked blocked blocked blocked blocked blocked blocked blocked'],
  [stale('inputs'), 'doubt run run doubt rerun accept rerun accept'],
  [stale('inputs', { cursor }), 'doubt doubt run doubt rerun accept rerun accept'],
  [stale('undermined'), 'doubt run run blocked rerun accept rerun accept'],
  [stale('undermined', { cursor }), 'doubt run run blocked rerun accept rerun accept'],
  [stale('fresh'), 'run run run run rerun accept run run'],
  [stale('cleaned-up'), 'run run run run rerun accept run run'],
])('%j leads to: %s', ([standing, expected]) => {
  const actions = Object.values(leaves).map((leave) => actionFor(standing, leave));
  expect(actions.join(' ')).toBe(expected);
});
