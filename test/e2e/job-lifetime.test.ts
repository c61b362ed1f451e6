import { describe, test } from 'vitest';
import { kubectl, testCluster } from '../support/cluster.ts';
import { held, note, resultOf, witnessed } from '../support/witness.ts';

const image = 'busybox:1.35';

describe.skipIf(!testCluster.own).concurrent('when a Job starts and ends', () => {
  test('the next Job is made ahead and cannot start, and is removed if it is not needed', async (context) => {
    const box = await witnessed(context);
    const steps = [
      { id: 'a', job: { script: `${held('go')}; false` } },
      { id: 'b', job: { script: note('b') } },
    ];
    const running = box.start(['run', box.workflow({ steps })]);
    await box.kubectl(['wait', 'job', '-l', 'kubestep/step=b', '--for=create', '--timeout=3m']);
    context
      .expect((await box.get('jobs', '-l', 'kubestep/step=b')).items[0].spec)
      .toMatchObject({ suspend: true, parallelism: 0 });
    box.open('go');
    context
      .expect([(await running.done).code, box.lines(), await box.names('jobs', '-l', 'kubestep/step=b')])
      .toEqual([1, [], []]);
  });

  test('a failed step is retried only once its sidecar has stopped', async (context) => {
    const box = await witnessed(context);
    const sidecar = {
      name: 'proxy',
      image,
      volumeMounts: [{ name: 'witness', mountPath: '/witness' }],
      command: ['sh', '-c', `trap '${note('proxy down')}; exit 0' TERM; touch /witness/up; sleep 9999 & wait`],
    };
    const job = {
      script: `${held('up')}; rm /witness/up; ${note('try')}; exit 1`,
      jobSpec: { template: { spec: { containers: [sidecar] } } },
    };
    const { code } = await box.kubestep([
      'run',
      box.workflow({ steps: [{ id: 'a', retry: { attempts: 2, delay: '0s' }, job }] }),
    ]);
    context.expect([code, box.lines()]).toEqual([1, ['try', 'proxy down', 'try', 'proxy down']]);
  });

  test('a sidecar that cannot start does not kill work that has begun', async (context) => {
    const box = await witnessed(context);
    const jobSpec = { template: { spec: { containers: [{ name: 'proxy', image: 'test.invalid/none:1' }] } } };
    const running = box.start([
      'run',
      box.workflow({ steps: [{ id: 'a', job: { script: held('go'), startTimeout: '1ms', jobSpec } }] }),
    ]);
    await running.printed('test.invalid/none:1');
    box.open('go');
    context.expect((await running.done).code).toBe(0);
  });

  test('a command that has exited 0 counts as done, even if a cancel comes before its Job says so', async (context) => {
    const box = await witnessed(context);
    // No controller manages this Job, so it never gets a condition. The test makes its pod.
    const job = { command: ['sh', '-c', note('ran')], jobSpec: { managedBy: 'test.invalid/nobody' } };
    const running = box.start(['run', box.workflow({ steps: [{ id: 'a', job }] }), '--on-interrupt', 'cancel']);
    await box.kubestep(['wait', 'jobs', '--all', '--for', 'jsonpath=.spec.suspend=false', '--timeout', '2m']);
    const [{ spec }] = (await box.get('jobs')).items;
    await box.create({
      apiVersion: 'v1',
      kind: 'Pod',
      ...spec.template,
      metadata: { ...spec.template.metadata, name: 'own' },
    });
    await box.kubestep(['wait', 'pod/own', '--for', 'succeeded', '--timeout', '2m']);
    running.child.kill('SIGTERM');
    context.expect([(await running.done).code, box.lines()]).toEqual([0, ['ran']]);
  });

  test('a Job that a queue manages keeps its suspend, and runs when the queue lets it', async (context) => {
    const box = await witnessed(context);
    const job = { script: note('ran'), labels: { 'kueue.x-k8s.io/queue-name': 'batch' }, jobSpec: { suspend: true } };
    const file = box.workflow({ steps: [{ id: 'a', job }] });
    const first = box.start(['run', file]);
    await first.printed('is suspended');
    first.child.kill('SIGKILL');
    const second = box.start(['run', file]);
    await second.printed('is suspended');
    await box.kubectl(['patch', 'job', (await box.names('jobs'))[0], '-p', '{"spec":{"suspend":false}}']);
    context.expect([(await second.done).code, box.lines()]).toEqual([0, ['ran']]);
  });

  test('a pod that outlives its grace period by 60 s is lost, and blocks all until it is resolved', async (context) => {
    const { expect } = context;
    const box = await witnessed(context);
    const node = `silent-${box.namespace}`;
    await box.create({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: node },
      spec: { taints: [{ key: 'silent', effect: 'NoSchedule' }] },
    });
    context.onTestFinished(() => kubectl(['delete', 'node', node]));
    const job = {
      script: 'true',
      jobSpec: { template: { spec: { nodeName: node, terminationGracePeriodSeconds: 1 } } },
    };
    const file = box.workflow({ steps: [{ id: 'a', job, cleanup: { exec: { script: 'echo cleaned >> lines' } } }] });
    const running = box.start(['run', file, '--output', 'json']);
    await box.kubestep(['wait', 'pods', '--all', '--for', 'create', '--timeout', '2m']);
    await box.kubectl(['delete', 'job', '--all', '--wait=false']);
    const { status, error } = resultOf(await running.done);
    expect([status, error.message, box.lines()]).toEqual([
      'lost',
      expect.stringContaining('60s past its grace period'),
      [],
    ]);
    expect((await box.kubestep(['run', file])).code).toBe(6);
    expect((await box.kubestep(['resolve', file, 'a', '--as', 'failed'])).stdout).toContain('The run is still open');
    expect([(await box.kubestep(['run', file])).code, box.lines()]).toEqual([1, ['cleaned']]);
  });
});
