import { firstValueFrom } from 'rxjs';
import { describe, expect, test } from 'vitest';
import { connect, jobSucceeded, waitFor, watch } from '../../packages/watch/src/index.ts';
import { sandbox, testCluster } from '../support/cluster.ts';
import { record } from '../support/record.ts';
import { startRelay } from '../support/relay.ts';
import { job } from '../support/watch-objects.ts';

const suspend = { suspend: true };
const resume = (name) => ['patch', 'job', name, '-p', '{"spec":{"suspend":false}}'];
const isJobWatch = ({ watch, path }) => watch && path.endsWith('/jobs');

test.concurrent('waiting for Failed ends when the Job completes and its TTL removes it', async (context) => {
  const { create, kubectl, start } = await sandbox(context);
  await create(job('brief', 'true', { spec: { ...suspend, ttlSecondsAfterFinished: 0 } }));
  const waits = ['Failed', 'Complete'].map((type) =>
    start(['wait', 'job/brief', `--for=condition=${type}`, '--timeout=30m']),
  );
  await Promise.all(waits.map(({ printed }) => printed('is suspended')));
  await kubectl(resume('brief'));
  expect(await waits[0].done).toMatchObject({ code: 1, stderr: expect.stringContaining('will never be Failed') });
  expect(await waits[1].done).toMatchObject({ code: 0, stdout: 'job.batch/brief condition met\n' });
});

test.concurrent('a Job deleted with no outcome is lost', async (context) => {
  const { create, kubectl, start } = await sandbox(context);
  await create(job('gone', 'true', { spec: suspend }));
  const wait = start(['wait', 'job/gone', '--for=condition=Failed', '--timeout=30m']);
  await wait.printed('is suspended');
  await kubectl(['delete', 'job', 'gone']);
  expect(await wait.done).toMatchObject({ code: 4, stderr: expect.stringContaining('deleted before its outcome') });
});

test.concurrent('a gate reads conditions, so it holds before the first pod and through a retry', async (context) => {
  const { create, kubectl, start, get } = await sandbox(context);
  const volume = { pod: { restartPolicy: 'OnFailure', volumes: [{ name: 'v', emptyDir: {} }] } };
  const container = { volumeMounts: [{ name: 'v', mountPath: '/v' }] };
  const script = '[ -e /v/tried ] || { touch /v/tried; exit 1; }';
  await create(job('second-try', script, { ...volume, container, spec: { ...suspend, backoffLimit: 3 } }));
  const gate = start(['k8s-wait-for', 'job', 'second-try']);
  await gate.printed('is suspended');
  await kubectl(resume('second-try'));
  expect((await gate.done).code).toBe(0);
  expect((await get('job/second-try')).status.conditions).toContainEqual(expect.objectContaining({ type: 'Complete' }));
});

describe.skipIf(!testCluster.own)('through the relay', () => {
  test.concurrent('a watch that goes quiet beside its logs still delivers the completion', async (context) => {
    const { create, kubectl, start } = await sandbox(context);
    const relay = await startRelay(context);
    await create(job('quiet', 'echo migrated; until [ -e /tmp/go ]; do sleep 0.2; done; sleep 1'));
    const wait = start(['wait', 'job/quiet', '--logs', '--timeout=30m'], { env: { KUBECONFIG: relay.kubeconfig } });
    const [, pod] = /\[(quiet-\w+)\/main\] migrated/.exec(await wait.printed('] migrated'));
    await relay.watching('/jobs');
    relay.silence();
    await kubectl(['exec', pod, '--', 'touch', '/tmp/go']);
    const { code, stdout } = await wait.done;
    expect(stdout).toMatch(/^\[quiet-\w+\/main\] migrated\njob.batch\/quiet condition met\n$/);
    expect(code).toBe(0);
  });

  test.concurrent('a 410 Status is never taken for a Job', async (context) => {
    const { create, kubectl, namespace } = await sandbox(context);
    const relay = await startRelay(context);
    const options = { labels: { app: 'orders' }, spec: suspend };
    await create(job('good', 'true', options), job('bad', 'false', options));
    relay.inject(isJobWatch, 'expire', 2);
    const cluster = connect({ kubeconfig: relay.kubeconfig });
    const target = { resource: 'jobs', namespace, labelSelector: 'app=orders' };
    const events = record(context, watch(cluster, target));
    const wait = firstValueFrom(waitFor(cluster, target, ['condition=Complete', 'condition=Failed'], { any: true }));
    await relay.watching('/jobs');
    await Promise.all(['good', 'bad'].map((name) => kubectl(resume(name))));
    expect((await wait).map(({ metadata }) => metadata.name)).toEqual(['bad', 'good']);
    expect(new Set(events.values.flatMap(({ object }) => object?.kind ?? []))).toEqual(new Set(['Job']));
    expect(relay.requests.filter(isJobWatch).length).toBeGreaterThan(2);
  });

  test.concurrent('a bookmark gives its resourceVersion and nothing else', async (context) => {
    const { create, kubectl, namespace } = await sandbox(context);
    const relay = await startRelay(context);
    await create(job('marked', 'true', { spec: suspend }));
    const bookmark = new Promise((resolve) => {
      const pipe = (chunk, response) => {
        const line = String(chunk)
          .split('\n')
          .find((text) => text.startsWith('{"type":"BOOKMARK"'));
        response.write(chunk, () => line && resolve(JSON.parse(line).object));
      };
      relay.before((request) => isJobWatch(request) && { pipe });
    });
    const cluster = connect({ kubeconfig: relay.kubeconfig });
    const target = { resource: 'jobs', namespace, name: 'marked' };
    const events = record(context, watch(cluster, target));
    const wait = firstValueFrom(waitFor(cluster, target, jobSucceeded));
    await relay.watching('/jobs');
    await create(job('neighbour', 'true', { spec: suspend }));
    const { metadata, spec } = await bookmark;
    expect(spec.template.spec.containers).toBeNull();
    const resumed = ({ query }) => Number(query.resourceVersion) >= Number(metadata.resourceVersion);
    await relay.until(() => relay.requests.filter(isJobWatch).slice(1).some(resumed));
    await kubectl(resume('marked'));
    expect(await wait).toHaveLength(1);
    expect(new Set(events.values.flatMap(({ object }) => (object ? object.metadata.name : [])))).toEqual(
      new Set(['marked']),
    );
  });
});
