import { expect, test } from 'vitest';
import { connect, watch } from '../../packages/watch/src/index.ts';
import { control, sandbox, testCluster } from '../support/cluster.ts';
import { record } from '../support/record.ts';
import { startRelay } from '../support/relay.ts';
import { account, configMap } from '../support/watch-objects.ts';

test.skipIf(!testCluster.own)('a watch and a wait outlast a real restart and a real 410', async (context) => {
  const { create, kubectl, start, namespace } = await sandbox(context);
  const rule = { apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch'] };
  await create(...account('reader', [rule]), configMap('old', {}, { mine: 'yes' }));
  const relay = await startRelay(context);
  const cluster = connect({ kubeconfig: relay.kubeconfig });
  const events = record(context, watch(cluster, { resource: 'cm', namespace, labelSelector: 'mine' }));
  // Unlike the admin, this account is refused until the restarted server has loaded its roles.
  const wait = start([
    'wait',
    'cm/new',
    '--for=create',
    '--timeout=1h',
    `--as=system:serviceaccount:${namespace}:reader`,
  ]);
  await Promise.all([relay.watching(), wait.printed('does not exist')]);

  relay.down();
  await kubectl(['delete', 'cm/old']);
  await control('expire');
  await create(configMap('new', {}, { mine: 'yes' }));
  relay.up();

  await events.until(({ object }) => object?.metadata.name === 'new');
  const changes = events.values.flatMap(({ type, object }) => (object ? `${type} ${object.metadata.name}` : []));
  expect(changes).toEqual(['added old', 'deleted old', 'added new']);
  expect(relay.requests.filter(({ query }) => query.limit === '500').length).toBeGreaterThan(1);
  expect(await wait.done).toMatchObject({ code: 0, stderr: expect.stringContaining('reconnecting') });
});
