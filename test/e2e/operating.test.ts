import { describe, expect, test } from 'vitest';
import { kubectl, sandbox, testCluster } from '../support/cluster.ts';
import { eventsOf } from '../support/process.ts';
import { userWith } from '../support/rights.ts';
import { deployment } from '../support/watch-objects.ts';
import { held, note, witnessed } from '../support/witness.ts';

const json = ['-o', 'json'];
const readOnly = [
  { apiGroups: [''], resources: ['configmaps', 'pods', 'pods/log'], verbs: ['get', 'list', 'watch'] },
  { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get'] },
];

describe.skipIf(!testCluster.own).concurrent('operating a workflow', () => {
  test("with a workflow's name alone, the night's failure is found; with its file, it is mended and removed", async (context) => {
    const box = await witnessed(context);
    const file = box.workflow({
      params: { image: {} },
      steps: [
        {
          id: 'migrate',
          once: '${{ params.image }}',
          job: { env: { I: '${{ params.image }}' }, script: `echo applying; ${note('migrate $I')}` },
        },
        {
          id: 'check',
          retry: { attempts: 2, delay: '0s' },
          job: { script: 'echo "7 rows are bad"; test -e /witness/mended' },
        },
      ],
    });
    const ci = {
      GITHUB_SERVER_URL: 'https://test.invalid',
      GITHUB_REPOSITORY: 'shop/orders',
      GITHUB_RUN_ID: '7',
      GITHUB_ACTOR: 'deployer',
    };
    const [failed, env] = await Promise.all([
      box.kubestep(['run', file, '--set', 'image=orders:v7'], { env: ci }),
      userWith(context, box, readOnly),
    ]);
    expect(failed.code, failed.output).toBe(1);

    const look = async (...args) => (await box.kubestep(args, { env })).output;
    expect(await look('list')).toMatch(/\norders +failed .* check: container "main" exited with code 1\n/);
    expect(eventsOf(await box.kubestep(['list', '-A', ...json]))).toContainEqual(
      expect.objectContaining({ namespace: box.namespace, name: 'orders' }),
    );
    expect(await look('history', 'orders')).toMatch(
      /image=orders:v7 +deployer through .* https:\/\/test.invalid\/shop\/orders\/actions\/runs\/7/,
    );
    expect(await look('status', 'orders')).toMatch(
      /exited with code 1\n.*pod orders-check-[\s\S]*Carry on from what failed: kubestep run .* --reuse-params --run-id \S+ --retry-failed\n$/,
    );
    expect(await look('logs', 'orders')).toBe(
      'migrate | applying\ncheck | 7 rows are bad\ncheck (attempt 2) | 7 rows are bad\n',
    );
    expect(await look('once', 'list', 'orders')).toMatch(/\nmigrate +orders:v7 +succeeded /);
    await box.kubectl(['delete', 'pods', '-l', 'kubestep/step=check']);
    const withoutSecrets = await look('logs', 'orders', 'check');
    expect(withoutSecrets).toContain('the pod of check is gone');
    expect(withoutSecrets).not.toContain('7 rows are bad');

    box.open('mended');
    expect((await box.kubestep(['run', file, '--retry-failed', '--reuse-params'])).code).toBe(0);
    const unasked = await box.kubestep(['once', 'forget', 'orders', 'migrate']);
    expect([unasked.code, unasked.output]).toEqual([2, expect.stringMatching(/This removes 1 record.*give --yes/s)]);
    expect((await box.kubestep(['once', 'forget', 'orders', 'migrate', '--yes'])).code).toBe(0);
    expect((await box.kubestep(['run', file, '--reuse-params'])).code).toBe(0);
    expect(box.lines()).toEqual(['migrate orders:v7', 'migrate orders:v7']);

    const deleted = await box.kubestep(['delete', 'orders', '--yes']);
    expect(deleted.stdout, deleted.output).toContain('2 runs, 1 once record and 6 Jobs');
    expect(await box.names('configmaps,leases,jobs,pods,secrets')).toEqual(['kube-root-ca.crt']);
  });

  test('logs follows a live run, masks its secret or withholds its lines, and nothing is removed under it', async (context) => {
    const box = await witnessed(context);
    const job = { env: { T: '${{ params.token }}' }, script: `echo "token $T"; ${held('go')}` };
    const file = box.workflow({
      params: { token: { secret: true, env: 'TOKEN' } },
      steps: [
        { id: 'a', job },
        { id: 'b', job: { script: 'echo later' } },
      ],
    });
    const env = { TOKEN: 'the-secret-token' };
    const running = box.start(['run', file], { env });
    await running.printed('token ***');
    const following = box.start(['logs', file, '-f'], { env });
    await following.printed('a | token ***');
    const withheld = await box.kubestep(['logs', 'orders']);
    expect([withheld.stdout, withheld.stderr]).toEqual(['', expect.stringContaining('cannot be masked here')]);
    expect((await box.kubestep(['logs', 'orders', 'a', '--unmasked'])).stdout).toBe('a | token the-secret-token\n');
    expect((await box.kubestep(['delete', 'orders', '--yes'])).code).toBe(6);
    box.open('go');
    expect([(await running.done).code, (await following.done).output]).toEqual([0, 'a | token ***\nb | later\n']);
  });

  test('a damaged record hides no other workflow, and delete removes it', async (context) => {
    const box = await witnessed(context);
    const file = box.workflow({ steps: [{ id: 'a', exec: { script: 'true' } }] });
    for (const name of ['good', 'hurt']) await box.kubestep(['run', file, '--name', name]);
    const [history] = await box.names('configmaps', '-l', 'kubestep/workflow=hurt,kubestep/record=history');
    await box.kubectl(['patch', 'configmap', history, '-p', '{"data":{"record":"{"}}']);
    expect((await box.kubestep(['list'])).stdout).toMatch(/\ngood +succeeded .*\nhurt +unreadable .* is damaged/);
    expect((await box.kubestep(['delete', 'hurt', '--yes'])).code).toBe(0);
    expect(await box.names('configmaps,leases', '-l', 'kubestep/workflow=hurt')).toEqual([]);
  });

  test("job runs a command in the app's environment, with its arguments as text, and re-attaches", async (context) => {
    const box = await witnessed(context);
    const volumes = [{ name: 'witness', hostPath: { path: box.path } }];
    const container = {
      env: [{ name: 'DB', value: 'orders' }],
      volumeMounts: [{ name: 'witness', mountPath: '/witness' }],
    };
    await box.create(deployment('orders', { replicas: 0, pod: { volumes }, container }));
    const texts = ['${{ params.x }}', '$(DB)', 'pa$$w', 'no'];
    const script = `printf '%s\\n' "$DB" "$MORE" "$@" >>/witness/lines; echo waiting; ${held('go')}`;
    const command = [
      'job',
      '--from',
      'deployment/orders',
      '--env',
      'MORE=$(DB)',
      '--once',
      'v1',
      '--',
      'sh',
      '-c',
      script,
      'sh',
      ...texts,
    ];
    const first = box.start(command);
    await first.printed('job | waiting');
    first.child.kill('SIGKILL');
    const second = box.start(command);
    await second.printed('job | waiting');
    box.open('go');
    expect([(await second.done).code, (await box.kubestep(command)).code]).toEqual([0, 0]);
    expect(box.lines()).toEqual(['orders', '$(DB)', ...texts]);
  });

  test('a Role in each namespace is enough for a fleet, plan says which is missing, and cancel follows', async (context) => {
    const [box, ...tenants] = await Promise.all([witnessed(context), sandbox(context), sandbox(context)]);
    const forEach = tenants.map(({ namespace }) => namespace);
    const steps = [{ id: 'a', job: { env: { N: '${{ item }}' }, script: `${note('$N')}; ${held('go')}` } }];
    const file = box.workflow({ steps: [{ id: 'tenant', forEach, namespace: '${{ item }}', maxParallel: 2, steps }] });
    const [own, ...roles] = (await box.kubestep(['rbac', file])).stdout.split('---\n');
    const env = await userWith(context, box, own);
    const planned = await box.kubestep(['plan', file], { env });
    expect([planned.code, planned.stdout]).toEqual([
      2,
      expect.stringMatching(new RegExp(`create.*jobs.*${forEach[1]}`)),
    ]);
    for (const [index, role] of roles.entries()) {
      await kubectl(['create', '-f', '-'], role);
      const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: /name: (\S+)/.exec(role)[1] };
      const subjects = [{ kind: 'ServiceAccount', name: 'kubestep-orders', namespace: box.namespace }];
      await tenants[index].create({
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'RoleBinding',
        metadata: { name: 'runner' },
        roleRef,
        subjects,
      });
    }
    const running = box.start(['run', file, ...json], { env });
    await Promise.all(forEach.map(box.witnessed));
    expect((await tenants[1].get('jobs')).items).toHaveLength(1);
    running.child.kill('SIGKILL');
    expect((await box.kubestep(['cancel', 'orders'], { env })).code).toBe(0);
    for (const tenant of tenants) expect((await tenant.get('jobs,pods')).items).toEqual([]);
    expect(JSON.parse((await box.kubestep(['status', 'orders', ...json], { env })).stdout).status).toBe('cancelled');
  });
});
