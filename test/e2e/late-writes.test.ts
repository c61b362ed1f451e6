// A runner that has lost its lock must not write over its successor.

import { describe, expect, test } from 'vitest';
import { request } from '../../packages/watch/src/index.ts';
import { sandbox, testCluster } from '../support/cluster.ts';
import { admin, step } from '../support/object-step.ts';
import { startRelay } from '../support/relay.ts';
import { userWith } from '../support/rights.ts';
import { configMap, deployment } from '../support/watch-objects.ts';

const isWrite = ({ method, query }) => method !== 'GET' && method !== 'POST' && !query.dryRun;

describe.skipIf(!testCluster.own).concurrent('a write that arrives late', () => {
  const versionIn = (version) => ({
    ...deployment('app', { replicas: 0 }),
    metadata: { name: 'app', labels: { version } },
  });
  const writes = [
    ['patch', { resource: 'deploy/app', with: { metadata: { labels: { version: 'late' } } } }],
    [
      'patch',
      { resource: 'deploy/app', type: 'json', with: [{ op: 'add', path: '/metadata/labels/version', value: 'late' }] },
    ],
    ['apply', { manifest: versionIn('late'), force: true, wait: false }],
    ['delete', { resource: 'deploy/app', wait: false }],
  ];
  const versionOf = async (box) => (await box.get('deployments')).items[0]?.metadata.labels.version;
  let churned = 0;
  const churn = ({ namespace }) =>
    request(admin, {
      method: 'PATCH',
      path: `/apis/apps/v1/namespaces/${namespace}/deployments/app/status`,
      contentType: 'application/merge-patch+json',
      body: { status: { conditions: [{ type: 'Churn', status: 'True', reason: `N${++churned}` }] } },
    });

  /** Holds the step's `nth` write back while a successor takes the lock and acts. The status changes before the others. */
  async function overtaken(context, box, [kind, config], successor, nth = 1) {
    const relay = await startRelay(context);
    let sent = 0;
    relay.before(async (one) => void (isWrite(one) && (await (++sent === nth ? successor() : churn(box)))));
    const checkpoint = async () => {
      if (sent >= nth) throw new Error('the lock was lost');
    };
    await expect(step(box, kind, config, { kubeconfig: relay.kubeconfig, checkpoint })).rejects.toThrow(
      'the lock was lost',
    );
  }

  test.for(writes.flatMap((write) => [1, 3].map((nth) => [write[0], nth, write])))(
    "%s does not land on a successor's, as try %i (%#)",
    async ([, nth, write], context) => {
      const box = await sandbox(context);
      await box.create(versionIn('first'));
      await overtaken(
        context,
        box,
        write,
        () => box.kubectl(['label', 'deploy/app', 'version=later', '--overwrite']),
        nth,
      );
      expect(await versionOf(box)).toBe('later');
    },
  );

  test.for(writes)("%s does not land on a successor's that changed nothing (%#)", async (write, context) => {
    const box = await sandbox(context);
    await box.create(configMap('a', { version: 'first' }));
    const data = { version: 'late' };
    const [kind, { type }] = write;
    const patch = type ? [{ op: 'add', path: '/data', value: data }] : { data };
    const config = { resource: 'cm/a', type, with: patch, manifest: configMap('a', data), force: true };
    const same = () => step(box, 'patch', { resource: 'cm/a', with: { data: { version: 'first' } } });
    await same();
    await overtaken(context, box, [kind, config], same);
    const { data: left, metadata } = await box.get('cm/a');
    expect({ left, annotations: metadata.annotations }).toEqual({ left: { version: 'first' } });
  });

  test('apply neither replaces what a successor has created, nor brings back what it has deleted', async (context) => {
    const box = await sandbox(context);
    await overtaken(context, box, writes[2], () => box.create(versionIn('later')));
    expect(await versionOf(box)).toBe('later');
    await overtaken(context, box, writes[2], () => box.kubectl(['delete', 'deploy/app']));
    expect(await versionOf(box)).toBeUndefined();
  });

  test.for(writes)(
    '%s gets through, though the status changes before every try (%#)',
    async ([kind, config], context) => {
      const box = await sandbox(context);
      await box.create(versionIn('first'));
      const relay = await startRelay(context);
      relay.before(async (one) => void (isWrite(one) && (await churn(box))));
      await step(box, kind, config, { kubeconfig: relay.kubeconfig });
      expect(await versionOf(box)).toBe(kind === 'delete' ? undefined : 'late');
      if (kind !== 'apply') return;
      await step(box, 'apply', {
        manifest: { ...deployment('app', { replicas: 0 }), metadata: { name: 'app', labels: { next: '1' } } },
      });
      expect((await box.get('deploy/app')).metadata.labels).toEqual({ next: '1' });
    },
  );

  test('the fence needs no right but that to write', async (context) => {
    const box = await sandbox(context);
    const env = await userWith(context, box, [
      { apiGroups: [''], resources: ['configmaps'], verbs: ['create', 'patch'] },
    ]);
    const limited = { kubeconfig: env.KUBECONFIG };
    await step(box, 'apply', { manifest: configMap('a', { x: '1' }) }, limited);
    await step(box, 'patch', { resource: 'cm/a', with: { data: { y: '2' } } }, limited);
    expect((await box.get('cm/a')).data).toEqual({ x: '1', y: '2' });
  });
});
