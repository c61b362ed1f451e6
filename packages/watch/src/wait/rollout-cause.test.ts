import { expect, test } from 'vitest';
import { probeOutput, rolloutCause, suspectOf } from './rollout-cause.ts';

const template = (image) => ({ metadata: { labels: {} }, spec: { containers: [{ name: 'app', image }] } });
const workload = (kind, status, annotations) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name: 'web', uid: 'web', annotations },
  spec: { replicas: 2, template: template('new') },
  status: { replicas: 2, ...status },
});
const deployment = workload('Deployment');
const statefulSet = workload('StatefulSet', { updateRevision: 'new' });
const replicaSets = ['old', 'new'].map((hash) => ({
  metadata: { uid: hash, labels: { 'pod-template-hash': hash }, ownerReferences: [{ uid: 'web' }] },
  spec: { template: template(hash) },
}));

const is = (...types) => types.map((type) => ({ type, status: 'True' }));
function pod(revision, container, status, metadata) {
  const keys = ['pod-template-hash', 'controller-revision-hash', 'pod-template-generation'];
  return {
    metadata: {
      name: `web-${revision}`,
      uid: `pod-${revision}`,
      creationTimestamp: revision === 'new' ? '2030-01-02T00:00:00Z' : '2030-01-01T00:00:00Z',
      labels: Object.fromEntries(keys.map((key) => [key, revision])),
      ownerReferences: [
        { uid: revision, name: `web-${revision}` },
        { uid: 'web', name: 'web' },
      ],
      ...metadata,
    },
    spec: template(revision).spec,
    status: {
      phase: 'Running',
      conditions: is('PodScheduled'),
      containerStatuses: container && [{ name: 'app', restartCount: 0, ...container }],
      ...status,
    },
  };
}
const running = { state: { running: {} } };
const creating = { state: { waiting: { reason: 'ContainerCreating' } } };
const crashed = (exitCode, state) => ({ state, restartCount: 1, lastState: { terminated: { exitCode } } });
const backOff = crashed(7, { waiting: { reason: 'CrashLoopBackOff' } });
const event = (uid, reason, message, second = 0) => ({
  metadata: {},
  involvedObject: { uid },
  reason,
  message,
  lastTimestamp: `2030-01-02T00:00:0${second}Z`,
});
const causeOf = (subject, pods, events = [], sets = replicaSets) =>
  rolloutCause(subject, suspectOf({ workload: subject, pods, replicaSets: sets ?? undefined }), events);

const exit7 = 'keeps restarting: container "app" exited with code 7';
const noNode = { conditions: [{ type: 'PodScheduled', status: 'False', message: '0/3 nodes' }] };

test.each([
  ['in back-off', pod('new', backOff), [], exit7],
  [
    'between two crashes',
    pod('new', crashed(7, running.state)),
    [event('pod-new', 'Unhealthy', 'Readiness probe failed')],
    exit7,
  ],
  [
    'that is ready between its crashes',
    pod('new', { ...crashed(7, running.state), ready: true }, { conditions: is('Ready') }),
    [],
    exit7,
  ],
  ['whose program ends', pod('new', { state: { terminated: { exitCode: 0 } } }), [], 'exited with code 0'],
  [
    'that a probe kills',
    pod('new', crashed(137, running.state)),
    [event('pod-new', 'Unhealthy', 'Liveness probe failed: HTTP probe failed with statuscode: 500')],
    '(Liveness probe failed: HTTP probe failed with statuscode: 500)',
  ],
  [
    'that fails its probe',
    pod('new', running),
    [event('pod-new', 'Unhealthy', 'Readiness probe failed: HTTP probe failed with statuscode: 503')],
    'is not ready: Readiness probe failed: HTTP probe failed with statuscode: 503',
  ],
  [
    'with no image',
    pod('new', { state: { waiting: { reason: 'ErrImagePull', message: 'not found' } } }),
    [],
    'cannot pull the image "new"',
  ],
  ['with no node', pod('new', undefined, noNode), [], '0/3 nodes'],
  [
    'with no volume',
    pod('new', creating),
    [event('pod-new', 'FailedMount', 'secret "a" not found')],
    'secret "a" not found',
  ],
  [
    'whose volume came',
    pod('new', creating),
    [event('pod-new', 'FailedMount', 'gone'), event('pod-new', 'Pulling', '', 1)],
    'is pulling',
  ],
  ['that its node refused', pod('new', undefined, { phase: 'Failed', reason: 'OutOfcpu' }), [], 'OutOfcpu'],
])('a new pod %s', (_, troubled, events, text) => {
  const daemonSet = workload('DaemonSet', {}, { 'deprecated.daemonset.template.generation': 'new' });
  for (const subject of [deployment, statefulSet, daemonSet]) {
    const cause = causeOf(subject, [pod('old', backOff), troubled], events);
    expect(cause).toMatch(/^its new pod web-new /);
    expect(cause).toContain(text);
  }
});

test('an old pod is blamed only where it holds the rollout up', () => {
  expect(causeOf(deployment, [pod('old', backOff)])).toBeUndefined();
  expect(causeOf(statefulSet, [pod('old', backOff)])).toBe(`its old pod web-old ${exit7}`);
  expect(causeOf(deployment, [pod('old', running, {}, { deletionTimestamp: 'now' })])).toBe(
    'its old pod web-old has not stopped yet',
  );
});

test("another workload's pod under the same selector is not blamed", () => {
  expect(
    causeOf(deployment, [pod('new', backOff, {}, { ownerReferences: [{ uid: 'other', name: 'web-b' }] })]),
  ).toBeUndefined();
});

test('with no right to ReplicaSets, the newest pod stands for the new template', () => {
  expect(causeOf(deployment, [pod('old', backOff), pod('new', undefined, noNode)], [], null)).toContain(
    'web-new is waiting',
  );
});

test('a refusal to create a pod is the cause, until one is created', () => {
  const message = 'create Pod web-1 in StatefulSet web failed error: pods "web-1" is forbidden: exceeded quota: q';
  const cause = 'it cannot create a pod: exceeded quota: q';
  expect(
    causeOf(workload('Deployment', { conditions: [{ type: 'ReplicaFailure', status: 'True', message }] }), []),
  ).toBe(cause);
  const short = workload('StatefulSet', { replicas: 1 });
  expect(causeOf(short, [], [event('web', 'FailedCreate', message)])).toBe(cause);
  expect(
    causeOf(short, [], [event('web', 'FailedCreate', message), event('web', 'SuccessfulCreate', '', 1)]),
  ).toBeUndefined();
});

test.each([
  ['Unhealthy', 'Readiness probe failed: no db://hunter2', 'Readiness probe failed', 'no db://hunter2'],
  [
    'FailedPostStartHook',
    'Exec lifecycle hook failed: hunter2',
    'its postStart hook failed',
    'Exec lifecycle hook failed: hunter2',
  ],
])('what a command printed in an %s event is kept out of the cause', (reason, message, cause, output) => {
  const [subject, events] = [pod('new', running), [event('pod-new', reason, message)]];
  expect({ cause: causeOf(deployment, [subject], events), output: probeOutput(subject, events) }).toEqual({
    cause: expect.stringMatching(`is not ready: ${cause}$`),
    output: [output],
  });
});
