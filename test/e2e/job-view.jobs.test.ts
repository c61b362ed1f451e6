import { lastValueFrom, map, takeWhile, toArray } from 'rxjs';
import { describe, expect, test } from 'vitest';
import {
  connect,
  explainJobFailure,
  followLogs,
  jobOutcome,
  keepJobsWatched,
  observeJob,
  request,
} from '../../packages/watch/src/index.ts';
import { sandbox, testCluster } from '../support/cluster.ts';
import { record } from '../support/record.ts';
import { startRelay } from '../support/relay.ts';
import { job } from '../support/watch-objects.ts';

const cluster = connect({ kubeconfig: testCluster.kubeconfig });
// The default gives up on a server that is slow, as this one is on a loaded machine.
const patient = { drainLimit: 60_000 };
const untilOutcome = takeWhile((view) => !jobOutcome(view.job), true);

test.concurrent('a failed Job is explained, and its logs drain', async (context) => {
  const { namespace, create } = await sandbox(context);
  await create(job('broken', 'echo one; sleep 1; printf two; exit 3'));
  const views = observeJob(cluster, { namespace, name: 'broken' }).pipe(untilOutcome);
  const [view, lines] = await Promise.all([
    lastValueFrom(views),
    lastValueFrom(followLogs(cluster, views.pipe(map(({ pods }) => pods)), patient).pipe(toArray())),
  ]);
  expect(explainJobFailure(view)).toEqual({
    message: 'container "main" exited with code 3',
    exitCode: 3,
    pod: lines[0].pod,
  });
  expect(lines.map(({ text }) => text)).toEqual(['one', 'two']);
  expect(view.disruption).toBeUndefined();
});

test.concurrent('a pod deleted after it has finished is not a disruption', async (context) => {
  const { namespace, create, kubectl } = await sandbox(context);
  await create(job('done', 'true'));
  const views = record(context, observeJob(cluster, { namespace, name: 'done' }));
  await views.until((view) => jobOutcome(view.job) && view.pods[0]?.status.phase === 'Succeeded');
  await kubectl(['delete', 'job', 'done']);
  const last = await views.until((view) => view.deleted && view.gonePods.length === 1);
  expect(last).toMatchObject({ disruption: undefined, pods: [] });
});

test.concurrent('a Job without the shared label is not taken for deleted', async (context) => {
  const { namespace, create } = await sandbox(context);
  await create(job('plain', 'true'));
  const views = record(context, observeJob(cluster, { namespace, name: 'plain', labelSelector: 'run=other' }));
  await views.until((view) => jobOutcome(view.job) && view.pods.length === 1);
  expect(views.values.filter(({ deleted }) => deleted)).toEqual([]);
});

describe.skipIf(!testCluster.own)('through the relay', () => {
  test.concurrent('an outcome is not shown beside pods from before it', async (context) => {
    const { namespace, create, kubectl } = await sandbox(context);
    const relay = await startRelay(context);
    relay.inject(({ watch, path }) => watch && path.endsWith('/pods'), 'stall', Infinity);
    await create(job('ahead', 'true', { spec: { suspend: true } }));
    const views = record(context, observeJob(connect({ kubeconfig: relay.kubeconfig }), { namespace, name: 'ahead' }));
    await views.until(Boolean);
    await kubectl(['patch', 'job', 'ahead', '-p', '{"spec":{"suspend":false}}']);
    const { pods } = await views.until((view) => jobOutcome(view.job));
    expect(pods.map(({ status }) => status.phase)).toEqual(['Succeeded']);
  });

  test.concurrent('draining logs leaves a warm socket for the next write', async (context) => {
    const { namespace, create } = await sandbox(context);
    const relay = await startRelay(context);
    const relayed = connect({ kubeconfig: relay.kubeconfig });
    await create(job('first', 'echo one; sleep 2; echo two'));
    const pods = observeJob(cluster, { namespace, name: 'first' }).pipe(
      map((view) => view.pods),
      takeWhile(([pod]) => !pod?.status.containerStatuses?.[0].state.terminated, true),
    );
    expect((await lastValueFrom(followLogs(relayed, pods, patient))).text).toBe('two');
    const before = relay.connections;
    await request(relayed, {
      method: 'POST',
      path: `/apis/batch/v1/namespaces/${namespace}/jobs`,
      body: job('next', 'true'),
    });
    expect(relay.connections).toBe(before);
  });

  test.concurrent('Jobs under one selector share three watches, even while those lag', async (context) => {
    const { namespace } = await sandbox(context);
    const relay = await startRelay(context);
    const relayed = connect({ kubeconfig: relay.kubeconfig });
    const scope = { namespace, labelSelector: 'run=1' };
    record(context, keepJobsWatched(relayed, scope));
    await Promise.all(['/jobs', '/pods', '/events'].map(relay.watching));
    relay.stall();
    for (let index = 0; index < 20; index++) {
      const body = job(`job-${index}`, 'true', { labels: { run: '1' }, spec: { suspend: true } });
      const path = `/apis/batch/v1/namespaces/${namespace}/jobs`;
      const { name, uid } = (await request(relayed, { method: 'POST', path, body })).body.metadata;
      const first = await record(context, observeJob(relayed, { ...scope, name, uid })).until(Boolean);
      expect(first).toMatchObject({ deleted: false, job: { metadata: { uid } }, podsVisible: true });
    }
    const watches = relay.requests.filter(({ watch }) => watch);
    expect(new Set(watches.map(({ path, query }) => path + query.labelSelector + query.fieldSelector)).size).toBe(3);
  });
});
