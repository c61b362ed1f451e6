import { expect, test } from 'vitest';
import { compileCel } from './cel.ts';
import { allOf, anyOf, met, never, pending } from './condition.ts';
import { parseCondition } from './parse.ts';

const object = (apiVersion, kind, spec, status, metadata) => ({
  apiVersion,
  kind,
  metadata: { name: 'x', uid: 'u', generation: 2, ...metadata },
  spec,
  status,
});
const is = (...types) => types.map((type) => ({ type, status: 'True' }));
const job = (status) => object('batch/v1', 'Job', {}, status);
const pod = (status) => object('v1', 'Pod', { containers: [] }, status);
const widget = (status, metadata) => object('test.invalid/v1', 'Widget', { size: 3, ratio: 0.5 }, status, metadata);
const app = (kind, spec, status) =>
  object('apps/v1', kind, { replicas: 2, ...spec }, { observedGeneration: 2, ...status });
const rolled = { replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2 };

test.each([
  ['succeeded', job({ succeeded: 1 }), 'pending'],
  ['succeeded', job({ failed: 3 }), 'pending'],
  ['succeeded', job({ conditions: [{ type: 'Complete', status: 'False' }] }), 'pending'],
  ['succeeded', job({ conditions: is('SuccessCriteriaMet') }), 'pending'],
  ['succeeded', job({ failed: 1, conditions: is('Complete') }), 'met'],
  ['succeeded', job({ conditions: is('FailureTarget') }), 'never'],
  ['finished', job({ conditions: is('FailureTarget') }), 'pending'],
  ['finished', job({ conditions: is('Failed') }), 'met'],
  ['succeeded', app('Deployment', {}, rolled), 'never'],
  ['succeeded', widget({ conditions: [{ type: 'Succeeded', status: 'False' }] }), 'never'],
  ['condition=failed', job({ conditions: is('Complete') }), 'never'],
  ['condition=Ready', pod({ phase: 'Succeeded' }), 'never'],
  ['condition=Ready=false', widget({ conditions: [] }), 'pending'],
  ['condition=ready', widget({ observedGeneration: 1, conditions: is('Ready') }), 'pending'],
  ['condition=ready', widget({ conditions: [null, 3, ...is('Ready')] }), 'met'],
  ['ready', job({ active: 1 }), 'pending'],
  ['ready', pod({ phase: 'Failed' }), 'never'],
  ['ready', widget(undefined), 'pending'],
  ['ready', widget({ conditions: is('Ready', 'Reconciling') }), 'pending'],
  ['ready', widget({ conditions: is('Ready') }, { deletionTimestamp: 'now' }), 'pending'],
  ['ready', widget({ observedGeneration: '1', conditions: is('Available') }), 'pending'],
  ['ready', widget({ phase: 'Failed' }), 'pending'],
  ['ready', widget({ phase: 'Pending' }), 'pending'],
  ['ready', widget({ phase: 'Running' }), 'met'],
  ['ready', widget({ conditions: [] }), 'pending'],
  ['ready', widget({ conditions: [{ type: 'Programmed', status: 'Unknown' }] }), 'pending'],
  ['ready', object('gateway.networking.k8s.io/v1', 'HTTPRoute'), 'pending'],
  ['ready', object('v1', 'ConfigMap'), 'met'],
  ['ready', object('networking.k8s.io/v1', 'IngressClass'), 'met'],
  ['ready', object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration'), 'met'],
  ['finished', object('networking.k8s.io/v1', 'IngressClass'), 'never'],
  ['ready', object('v1', 'ReplicationController', { replicas: 2 }, { observedGeneration: 2, replicas: 2 }), 'pending'],
  ['ready', object('v1', 'ReplicationController', { replicas: 2 }, { observedGeneration: 2, ...rolled }), 'met'],
  ['ready', app('Deployment', {}, rolled), 'met'],
  ['ready', app('Deployment', {}, { ...rolled, replicas: 3 }), 'pending'],
  ['ready', app('Deployment', {}, { ...rolled, observedGeneration: 1 }), 'pending'],
  ['ready', app('StatefulSet', {}, { ...rolled, updatedReplicas: 1 }), 'pending'],
  [
    'ready',
    app('StatefulSet', { updateStrategy: { rollingUpdate: { partition: 1 } } }, { ...rolled, updatedReplicas: 1 }),
    'pending',
  ],
  ['ready', app('StatefulSet', { updateStrategy: { type: 'OnDelete' } }, { ...rolled, updatedReplicas: 0 }), 'pending'],
  ['delete', undefined, 'met'],
  ['create', undefined, 'pending'],
  ['jsonpath={.spec.size}=3', widget(), 'met'],
  ["jsonpath={.spec['size']}='4'", widget(), 'pending'],
  ['jsonpath=spec.*=3', widget(), 'never'],
  ['jsonpath={.status.list[?(@.n>1)].v}=a=b', widget({ list: [{ n: 1 }, { n: 2, v: 'a=b' }] }), 'met'],
  ['jsonpath={.status.list[-1]}=2', widget({ list: [1, 2] }), 'met'],
  ['jsonpath={.status.constructor}', widget({}), 'pending'],
  ['jsonpath={.status.phase}=Running', pod({ phase: 'Failed' }), 'never'],
  ['jsonpath={.status.failed}=2', job({ active: 1, failed: 1, conditions: is('Failed') }), 'pending'],
  ['cel=self.spec.size + 1 == 4 && self.spec.ratio < 1.0', widget(), 'met'],
  ['cel=self.status.done', widget(), 'pending'],
  ['cel=self.spec.size', widget(), 'never'],
  ['cel=range(100000).all(a, size(range(100000)) > 0)', widget(), 'never'],
  ['cel=self.status.conditions.exists(c, c.type == "Ready")', widget({ conditions: is('Ready') }), 'met'],
])('%s, case %#', (text, subject, state) => expect(parseCondition(text)(subject).state).toBe(state));

test.each([
  ['suceeded', 'Did you mean "succeeded"?'],
  ['Complete', 'Did you mean "succeeded"?'],
  ['condition=', 'unknown condition'],
  ['jsonpath={.a}=', 'must look like'],
  ['jsonpath={.a[}', 'cannot read the JSONPath'],
  ['cel=slef.a', 'is not valid'],
  ['cel=1 + 1', 'not true or false'],
])('%s is invalid', (text, message) => {
  expect(() => parseCondition(text)).toThrow(
    expect.objectContaining({ code: 'invalid', message: expect.stringContaining(message) }),
  );
});

test('a pending reason does not quote a Secret', () => {
  const secret = { ...object('v1', 'Secret'), data: { key: 'aHVudGVyMg==' } };
  expect(parseCondition('jsonpath={.data.key}=x')(secret).reason).not.toContain('aHVudGVyMg');
});

test.each([
  [met, pending, 'pending', 'met'],
  [met, never, 'never', 'met'],
  [pending, never, 'never', 'pending'],
  [never, never, 'never', 'never'],
])('allOf and anyOf, case %#', (a, b, all, any) => {
  const parts = [() => a('a'), () => b('b')];
  expect([allOf(...parts)().state, anyOf(...parts)().state]).toEqual([all, any]);
});

test('CEL gives plain JSON, and names a missing field', () => {
  const source =
    '{"spec": self.spec, "twice": [self.spec.size * 2], "or": self.?status.?n.orValue(0), "none": self.?nope}';
  expect(compileCel(source)({ spec: { size: 3, ratio: 0.5 } })).toEqual({
    spec: { size: 3, ratio: 0.5 },
    twice: [6],
    or: 0,
    none: null,
  });
  expect(() => compileCel('self.nope')({})).toThrow(/cannot evaluate self.nope: .*nope/);
});
