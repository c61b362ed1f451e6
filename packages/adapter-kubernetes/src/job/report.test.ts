import { expect, test } from 'vitest';
import { LogHistory } from './log-history.ts';
import { endingOf } from './report.ts';

const pod = (state, name = 'p', terminationMessagePath = '/dev/kubestep-output') => ({
  metadata: { name },
  spec: { containers: [{ name: 'main', terminationMessagePath }] },
  status: { containerStatuses: [{ name: 'main', state }] },
});
const exited = (exitCode, message, reason) => pod({ terminated: { exitCode, message, reason } });
const job = (status) => ({ metadata: {}, spec: { template: { spec: {} } }, status });
const judged = (state, more = { by: 'exit' }) => ({ type: 'judged', judgement: { state, ...more } });
const [succeeded, failed] = [judged('succeeded'), judged('failed')];
const stopped = { type: 'removed', reason: { type: 'requested' } };
const cutOff = `a=${'x'.repeat(4094)}`;

async function report(outcome, seen, rules, printed = []) {
  let unknown;
  const checkpoint = { name: 'j', container: 'main', onePod: true, ownsCommand: true, ...rules };
  const context = { namespace: 'shop', warn() {}, outputsUnknown: (reason) => (unknown = reason) };
  const observer = { logs: new LogHistory(), loggedOutputs: async () => undefined };
  for (const text of printed) observer.logs.add({ pod: 'p', container: 'main', time: '', text });
  const view = { job: job(), pods: [], gonePods: [], podsVisible: true, ...seen };
  return { ending: await endingOf(outcome, view, { checkpoint, context, observer }), unknown };
}

test.for([
  ['a success', succeeded, { pods: [exited(0, 'a=1')] }, { a: '1' }],
  ['a success that wrote nothing', succeeded, { pods: [exited(0)] }, {}],
  ['a failure', failed, { pods: [exited(1, 'a=1')] }, { a: '1' }],
  ['several tries', failed, { gonePods: [exited(1, 'a=1\nb=1')], pods: [exited(1, 'b=2')] }, { a: '1', b: '2' }],
  ['a timeout or a cancel', stopped, { gonePods: [exited(143, 'a=1')] }, { a: '1' }],
  ['a loss', judged('lost', { cause: 'deleted' }), { gonePods: [exited(143, 'a=1')] }, { a: '1' }],
  ['a container that never began', stopped, { gonePods: [pod({ waiting: {} })] }, {}],
  ['a program that is not there', failed, { pods: [exited(128, 'exec: not found', 'StartError')] }, {}],
  ['a Job with no pod yet', stopped, {}, {}],
])('%s has the outputs that were written', async ([, outcome, seen, outputs]) => {
  const { ending, unknown } = await report(outcome, seen);
  expect({ outputs: ending.outputs ?? ending.written ?? ending.error.outputs, unknown }).toEqual({ outputs });
});

test.for([
  ['its pod is gone', succeeded, {}, {}, false],
  ['its pod may not be read', succeeded, { podsVisible: false }, {}, false],
  ['its pod is gone', succeeded, { job: job({ succeeded: 2 }), pods: [exited(0, 'a=1')] }, {}, false],
  ["the pod's log, where it was not found", succeeded, { pods: [exited(0, cutOff)] }, { wrapped: true }, false],
  ['the kubelet has cut it off', succeeded, { pods: [exited(0, cutOff)] }, {}, true],
  ['is not key=value', succeeded, { pods: [exited(0, 'all good')] }, { ownsCommand: false }, false],
  ['its pod is gone', failed, { job: job({ failed: 1 }) }, {}, true],
  ['is not one JSON object', failed, { pods: [exited(1, '{"a": ')] }, {}, true],
  ['the end of its container was not seen', stopped, { gonePods: [pod({ running: {} })] }, {}, false],
])('outputs are unknown: %s', async ([reason, outcome, seen, rules, fails]) => {
  const { ending, unknown } = await report(outcome, seen, rules);
  expect({ unknown, fails: Boolean(ending?.error), kept: ending?.error?.outputs ?? ending?.written }).toEqual({
    unknown: expect.stringContaining(reason),
    fails,
  });
});

test.for([
  ['a failure', failed],
  ['a loss', judged('lost', { cause: 'deleted' })],
  ['a removal', { type: 'removed', reason: { type: 'could-restart', cause: 'suspended' } }],
  ['a pod that does not stop', { type: 'not-stopped' }],
])('what a container printed is only in the log of %s', async ([, outcome]) => {
  const seen = { pods: [exited(1, 'gave up on db://hunter2\n')] };
  const { ending, unknown } = await report(outcome, seen, { graceSeconds: 30 }, ['trying db://hunter2']);
  const { log, message, ...rest } = ending.error;
  expect(log).toEqual(['trying db://hunter2', 'gave up on db://hunter2']);
  expect(JSON.stringify([message, rest, unknown])).not.toContain('hunter2');
});

test('outputs are not shown as last lines', async () => {
  expect((await report(failed, { pods: [exited(1, 'a=1')] })).ending.error.log).toEqual([]);
});

test.for(['level=fatal dsn=db://hunter2', '{"dsn":"db://hunter2"}'])(
  'the last words %s go to the log, and are not outputs',
  async (message) => {
    const pods = [pod({ terminated: { exitCode: 1, message } }, 'p', '/dev/termination-log')];
    const { ending, unknown } = await report(failed, { pods });
    expect({ log: ending.error.log, outputs: ending.error.outputs, unknown }).toEqual({
      log: [message],
      unknown: expect.stringContaining("its termination message may be an error's text"),
    });
  },
);
