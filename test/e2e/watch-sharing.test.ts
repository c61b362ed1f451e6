import { firstValueFrom } from 'rxjs';
import { describe, expect, test } from 'vitest';
import { connect, request, waitFor, watch } from '../../packages/watch/src/index.ts';
import { sandbox, testCluster } from '../support/cluster.ts';
import { start } from '../support/process.ts';
import { record } from '../support/record.ts';
import { startRelay } from '../support/relay.ts';
import { account, configMap, job } from '../support/watch-objects.ts';

const scopes = ({ requests }) =>
  new Set(
    requests
      .filter((r) => r.watch && r.status === 200)
      .map(({ query }) => `${query.fieldSelector} ${query.labelSelector}`),
  );

describe.skipIf(!testCluster.own).concurrent('requests', () => {
  test('130 finished Jobs take one request, by selector or by name', async (context) => {
    const { create, kubestep } = await sandbox(context);
    const names = Array.from({ length: 130 }, (_, index) => `done-${index}`);
    // With no completions to make, a Job is Complete without a pod.
    await create(...names.map((name) => job(name, 'true', { spec: { completions: 0 } })));
    expect((await kubestep(['wait', 'jobs', '--all', '--timeout=3m'])).code).toBe(0);
    for (const targets of [['--all'], names]) {
      const relay = await startRelay(context);
      const args = ['wait', 'jobs', ...targets, '--for=condition=complete'];
      const { stdout } = await kubestep(args, { env: { KUBECONFIG: relay.kubeconfig } });
      expect(stdout.match(/condition met/g)).toHaveLength(130);
      expect(relay.withoutHedges()).toHaveLength(1);
    }
  });

  test('1,000 waits in one namespace share one watch', async (context) => {
    const { create, namespace } = await sandbox(context);
    const relay = await startRelay(context);
    const cluster = connect({ kubeconfig: relay.kubeconfig });
    const wait = (index) => {
      const pick = index % 2 ? { name: `map-${index % 50}` } : { labelSelector: `n in (${index % 50},x${index})` };
      return firstValueFrom(waitFor(cluster, { resource: 'cm', namespace, ...pick }, 'create', { timeout: Infinity }));
    };
    const early = Array.from({ length: 500 }, (_, index) => wait(index));
    await relay.watching();
    const late = Array.from({ length: 500 }, (_, index) => wait(500 + index));
    await create(...Array.from({ length: 50 }, (_, n) => configMap(`map-${n}`, {}, { n: String(n) })));
    const results = await Promise.all([...early, ...late]);
    expect(results.map(([{ metadata }]) => metadata.name)).toEqual(results.map((_, index) => `map-${index % 50}`));
    expect(scopes(relay).size).toBe(1);
    expect(relay.withoutHedges().filter((r) => !r.watch).length).toBeLessThanOrEqual(3);
    await relay.until(() => relay.open().length === 0);
  });

  test('a process exits by itself once it has unsubscribed', async (context) => {
    const { create, namespace } = await sandbox(context);
    await create(job('talks', 'echo hello; sleep 600'));
    const script = `
      import { connect, logs, waitFor, watch } from './dist/library/index.js';
      const cluster = connect();
      const target = { resource: 'jobs', namespace: '${namespace}', name: 'talks' };
      const all = watch(cluster, target).subscribe();
      all.add(waitFor(cluster, target, 'succeeded', { timeout: 2 ** 32 }).subscribe());
      all.add(logs(cluster, target).subscribe(({ text }) => { console.log(text); all.unsubscribe(); }));`;
    const env = { KUBECONFIG: testCluster.kubeconfig };
    const { done } = start(process.execPath, ['--input-type=module', '-e', script], { env });
    expect(await done).toMatchObject({ code: 0, output: 'hello\n' });
  });

  test('under resourceNames, each wait falls back to a watch of its own name', async (context) => {
    const { create, namespace, kubectl } = await sandbox(context);
    const names = ['a', 'b', 'c', 'd'];
    await create(
      ...account('few', [
        { apiGroups: [''], resources: ['configmaps'], resourceNames: names, verbs: ['list', 'watch'] },
      ]),
    );
    const relay = await startRelay(context, { user: { token: (await kubectl(['create', 'token', 'few'])).trim() } });
    const cluster = connect({ kubeconfig: relay.kubeconfig });
    const waits = names.map((name) => firstValueFrom(waitFor(cluster, { resource: 'cm', namespace, name }, 'create')));
    await relay.until(() => scopes(relay).size === 4);
    await create(...names.map((name) => configMap(name)));
    expect(await Promise.all(waits)).toHaveLength(4);
    expect(relay.withoutHedges().filter(({ query }) => !query.fieldSelector)).toHaveLength(1);
    expect(relay.requests.find(({ status }) => status === 403).query.fieldSelector).toBeUndefined();
  });

  test('a wait that joins a lagging watch does not judge the state from before its own write', async (context) => {
    const { create, namespace } = await sandbox(context);
    await create(configMap('flag', { state: 'old' }));
    const relay = await startRelay(context);
    const cluster = connect({ kubeconfig: relay.kubeconfig });
    const all = record(context, watch(cluster, { resource: 'cm', namespace }));
    await relay.watching();
    relay.stall();
    const write = (state) =>
      request(cluster, {
        method: 'PUT',
        path: `/api/v1/namespaces/${namespace}/configmaps/flag`,
        body: configMap('flag', { state }),
      });
    await write('between');
    await write('new');
    const joined = record(context, watch(cluster, { resource: 'cm', namespace, name: 'flag' }));
    await joined.until(({ type }) => type === 'synced');
    relay.cut();
    await write('last');
    for (const events of [all, joined]) await events.until(({ object }) => object?.data.state === 'last');
    const states = ({ values }) => values.flatMap(({ object }) => object?.data.state ?? []);
    expect(states(joined)).toEqual(['new', 'last']);
    expect(states(all)).toEqual(['old', 'between', 'new', 'last']);
    expect(scopes(relay).size).toBe(1);
  });
});
