import { expect, test } from 'vitest';
import { standingOf } from './standing.ts';

const cursor = { round: 2, outputs: { after: 200 }, inputs: 'hash' };
const pasts = {
  never: undefined,
  undone: { status: 'undone' },
  succeeded: { status: 'succeeded', outputs: {} },
  unread: { status: 'succeeded', outputs: 'its pod is gone' },
  'cleaned up': { status: 'succeeded', outputs: {}, cleanedUp: true },
  undermined: { status: 'succeeded', outputs: {}, underminedBy: 'schema' },
  failed: { status: 'failed' },
  'failed in round 1': { status: 'failed', cursor: { ...cursor, round: 0 } },
  'failed in round 3': { status: 'failed', cursor },
  'undermined rounds': { status: 'failed', cursor, underminedBy: 'schema' },
  'unusable round': { status: 'failed', cursor: { ...cursor, next: 'unusable' } },
  running: { status: 'running' },
  lost: { status: 'lost' },
  'lost in round 3': { status: 'lost', cursor },
  stopped: { status: 'lost', stopped: true },
  'stopped in round 3': { status: 'lost', stopped: true, cursor },
};
const inputs = { why: 'inputs', param: 'tag' };
const need = { why: 'need-is-new', path: 'schema' };
const read = { why: 'read', path: 'tenants' };

const brief = ({ is, reason, despite, status, cursor: from }) =>
  [is, reason?.why, despite && `despite ${despite.why}`, status, from && `at ${from.round}`].filter(Boolean).join(' ');

const table = [
  ['never', {}, 'absent'],
  ['never', { inputs }, 'absent'],
  ['undone', { once: true }, 'absent'],
  ['failed', {}, 'absent'],
  ['failed in round 1', { inputs }, 'absent'],
  ['stopped', {}, 'absent'],

  ['running', {}, 'unknown running'],
  ['lost', {}, 'unknown lost'],
  ['lost', { isDropped: true, inputs }, 'unknown lost'],
  ['lost in round 3', {}, 'unknown lost'],

  ['succeeded', {}, 'valid'],
  ['succeeded', { idempotent: true, isNeeded: true, isRead: true, ranBefore: true }, 'valid'],
  ['succeeded', { inputs }, 'stale inputs'],
  ['succeeded', { need }, 'stale need-is-new'],
  ['succeeded', { read }, 'stale read'],
  ['succeeded', { hasOtherCommit: true }, 'stale commit'],
  ['succeeded', { inputs, need, read, hasOtherCommit: true }, 'stale inputs'],
  ['succeeded', { isDropped: true }, 'stale dropped'],
  ['succeeded', { isItemUndone: true }, 'stale item-undone'],
  ['succeeded', { fresh: true }, 'valid'],
  ['succeeded', { fresh: true, isNeeded: true }, 'stale fresh'],
  ['succeeded', { gate: true }, 'valid'],
  ['succeeded', { gate: true, ranBefore: true }, 'stale ran-before'],
  ['unread', { isNeeded: true }, 'valid'],
  ['unread', { isRead: true }, 'stale unknown-outputs'],
  ['cleaned up', {}, 'valid'],
  ['cleaned up', { isNeeded: true }, 'stale cleaned-up'],
  ['undermined', {}, 'stale undermined'],
  ['undermined', { inputs }, 'stale undermined'],

  ['succeeded', { once: true, inputs }, 'valid despite inputs'],
  ['succeeded', { once: true, need }, 'valid despite need-is-new'],
  ['succeeded', { once: true, read }, 'valid despite read'],
  ['succeeded', { once: true, hasOtherCommit: true }, 'valid despite commit'],
  ['succeeded', { once: true, isItemUndone: true }, 'valid'],
  ['succeeded', { once: true, fresh: true, isNeeded: true }, 'valid'],
  ['succeeded', { once: true, isDropped: true }, 'stale dropped'],
  ['unread', { once: true, isRead: true }, 'stale unknown-outputs'],
  ['cleaned up', { once: true }, 'valid'],
  ['cleaned up', { once: true, isNeeded: true }, 'stale once-cleaned-up'],
  ['undermined', { once: true }, 'stale undermined'],
  ['undermined', { once: true, isItemUndone: true }, 'stale item-undone'],

  ['failed in round 3', {}, 'partial at 2'],
  ['stopped in round 3', {}, 'partial at 2'],
  ['failed in round 3', { hasOtherCommit: true }, 'partial at 2'],
  ['failed in round 3', { inputs }, 'stale inputs at 2'],
  ['failed in round 3', { inputs, once: true }, 'stale inputs at 2'],
  ['failed in round 3', { need }, 'stale need-is-new at 2'],
  ['failed in round 3', { need, once: true }, 'partial at 2'],
  ['failed in round 3', { read, once: true }, 'stale read at 2'],
  ['failed in round 3', { isDropped: true }, 'stale dropped at 2'],
  ['undermined rounds', { once: true }, 'stale undermined at 2'],
  ['unusable round', {}, 'stale unusable-round at 2'],
  ['unusable round', { idempotent: true }, 'partial at 2'],
];

test.for(table)('%s, with %j wanted, is: %s', ([past, wanted, expected]) => {
  expect(brief(standingOf(Object.freeze(pasts[past]), Object.freeze(wanted)))).toBe(expected);
});
