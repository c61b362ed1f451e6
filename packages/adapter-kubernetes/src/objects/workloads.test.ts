import { builtinResource } from '@kubestep/watch';
import { expect, test } from 'vitest';
import { stepContext } from '../../../../test/support/step-context.ts';
import { conditionsFor, timeoutOfWrite } from './after-write.ts';
import { mayWriteTemplate } from './workloads.ts';
import { writeOnce } from './write.ts';

const scale = { spec: { replicas: 0 } };
const operation = (op, path, more) => [{ op, path, ...more }];

test.each([
  ['deployment', undefined, scale, ['ready']],
  ['statefulset', undefined, scale, ['ready']],
  ['daemonset', undefined, { spec: { template: {} } }, ['ready']],
  ['deployment', undefined, operation('replace', '/spec/replicas'), ['ready']],
  ['deployment', undefined, operation('move', '/metadata/labels', { from: '/spec/selector' }), ['ready']],
  ['deployment', undefined, null, ['ready']],
  ['deployment', undefined, { spec: { paused: false } }, ['ready']],
  ['deployment', undefined, { spec: { paused: true } }, undefined],
  ['deployment', undefined, operation('add', '/spec/paused', { value: true }), undefined],
  ['deployment', undefined, { metadata: { labels: { a: 'b' } } }, undefined],
  [
    'deployment',
    undefined,
    [...operation('test', '/spec/replicas'), ...operation('add', '/metadata/labels')],
    undefined,
  ],
  ['deployment', false, scale, undefined],
  ['deployment', 'condition=Available', scale, ['condition=Available']],
  ['service', undefined, { spec: {} }, undefined],
  ['cronjob', undefined, { spec: { suspend: true } }, undefined],
  ['service', true, { spec: {} }, ['ready']],
])('a write to a %s with wait: %s of %j waits for %j', (kind, wait, body, conditions) => {
  expect(conditionsFor({ wait }, builtinResource(kind), body)).toEqual(conditions);
});

test('only a step that says nothing of its wait has the shorter limit', () => {
  expect({ unasked: timeoutOfWrite({}), asked: timeoutOfWrite({ wait: 'ready' }) }).toEqual({ unasked: 600_000 });
});

test.each([
  [scale, false],
  [{ spec: { template: { metadata: {} } } }, true],
  [{ spec: { jobTemplate: { spec: { template: {} } } } }, true],
  [operation('replace', '/spec/replicas'), false],
  [operation('replace', '/spec'), true],
  [operation('add', '/spec/template/spec/containers/0/args/-'), true],
])('%j may write a pod template: %s', (body, may) => expect(mayWriteTemplate(body)).toBe(may));

async function optionsStoredBy(write, overrides = {}) {
  const stored = [];
  const checkpoint = async (_, options) => void stored.push(options);
  await writeOnce(stepContext('.', { checkpoint, ...overrides }).context, [write]).catch(() => {});
  return stored;
}
const live = { tookEffect: true, live: 'deployment/a' };
const failing = (code) => async (announce) => {
  await announce('deployment/a');
  throw Object.assign(new Error('no'), { code });
};

test.each([
  ['a roll-out is live before it is sent', failing('cluster'), {}, [live]],
  ['a refusal takes that back', failing('invalid'), {}, [live, { tookEffect: false }]],
  ['a refusal does not speak for an earlier attempt', failing('invalid'), { attempt: 2 }, [live]],
  [
    'a write that a crash has made a no-op stays live',
    (announce) => announce(),
    { restored: { written: false, live: ['deployment/a'] } },
    [live, live],
  ],
  [
    'an undo is not live',
    (announce) => announce('deployment/a'),
    { phase: 'undo' },
    Array(2).fill({ tookEffect: true }),
  ],
])('%s', async (_, write, context, options) => expect(await optionsStoredBy(write, context)).toEqual(options));
