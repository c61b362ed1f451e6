import { describe, test } from 'vitest';
import { testCluster } from '../support/cluster.ts';
import { userWith } from '../support/rights.ts';
import { held, note, resultOf, witnessed } from '../support/witness.ts';

const image = 'busybox:1.35';
const idle = ['sh', '-c', 'trap "exit 0" TERM; sleep 9999 & wait'];
const proxy = {
  name: 'proxy',
  image,
  command: ['sh', '-c', 'echo proxied > /tmp/index.html; httpd -p 8080 -h /tmp; trap "exit 0" TERM; sleep 9999 & wait'],
};
const viaProxy = 'until wget -qO- 127.0.0.1:8080 >> /witness/lines; do sleep 0.1; done';
const failing = { exec: { command: ['false'] }, periodSeconds: 1, failureThreshold: 1 };
const app = {
  name: 'app',
  image,
  command: idle,
  args: ['serve'],
  env: [{ name: 'DB', valueFrom: { secretKeyRef: { name: 'db', key: 'url' } } }],
  livenessProbe: failing,
  startupProbe: failing,
  lifecycle: { postStart: { exec: { command: ['false'] } } },
};
const labels = { app: 'orders' };
const workload = (kind, pod, more) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name: 'orders' },
  spec: { replicas: 0, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod }, ...more },
});
const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { url: 'db://orders' } };
const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'orders' } };

describe.skipIf(!testCluster.own).concurrent('Jobs from what people have', () => {
  test('from a Deployment: its env and account, none of its labels or probes, and its sidecar only as long as needed', async (context) => {
    const { expect } = context;
    const box = await witnessed(context);
    await box.create(
      secret,
      account,
      workload('Deployment', { serviceAccountName: 'orders', containers: [app, proxy] }),
    );
    const command = ['sh', '-c', `${viaProxy}; ${note('$DB $#')}; ${held('go')}`];
    const running = box.start([
      'run',
      box.workflow({
        steps: [{ id: 'a', job: { from: 'deploy/orders', container: 'app', command, labels: { team: 'db' } } }],
      }),
    ]);
    await box.witnessed('db://orders 0');
    const [{ metadata, spec }] = (await box.get('pods')).items;
    expect([metadata.labels.app, metadata.labels.team, spec.serviceAccountName]).toEqual([undefined, 'db', 'orders']);
    expect(Object.keys(spec.containers[0]).filter((key) => /Probe|lifecycle/.test(key))).toEqual([]);
    box.open('go');
    expect([(await running.done).code, box.lines(), await box.names('jobs')]).toEqual([
      0,
      ['proxied', 'db://orders 0'],
      [],
    ]);
  });

  test("from a StatefulSet and a CronJob; the replicas' claims are left out only if the step says so", async (context) => {
    const box = await witnessed(context);
    const claim = {
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
    };
    const stateful = workload(
      'StatefulSet',
      { containers: [{ ...app, volumeMounts: [{ name: 'data', mountPath: '/data' }] }] },
      { serviceName: 'orders', volumeClaimTemplates: [claim] },
    );
    const nightly = { name: 'nightly', image, command: ['sh', '-c', note('nightly')] };
    const jobTemplate = { spec: { template: { spec: { restartPolicy: 'OnFailure', containers: [nightly] } } } };
    await box.create(secret, stateful, {
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      metadata: { name: 'nightly' },
      spec: { schedule: '0 0 1 1 *', suspend: true, jobTemplate },
    });
    const run = (keys) => {
      const steps = [
        { id: 'a', job: { from: 'cronjob/nightly' } },
        { id: 'b', job: { from: 'statefulset/orders', script: note('$DB'), ...keys } },
      ];
      return box.kubestep(['run', box.workflow({ steps })]);
    };
    const refused = await run();
    context.expect({ code: refused.code, ran: box.lines() }).toEqual({ code: 2, ran: [] });
    context.expect(refused.stderr).toMatch(/the volume "data" belongs to the replicas.*"ignore: \[data\]"/);
    const { code, output } = await run({ ignore: ['data'] });
    context.expect({ code, ran: box.lines() }, output).toEqual({ code: 0, ran: ['nightly', 'db://orders'] });
  });

  test("kubestep job: an override reaches what the app makes of it, and an init container's folder is not left empty", async (context) => {
    const box = await witnessed(context);
    const mount = (name) => ({ name, mountPath: `/${name}` });
    const pod = {
      volumes: [{ name: 'sql' }, { name: 'witness', hostPath: { path: box.path } }],
      initContainers: [{ name: 'fetch', image, command: ['touch', '/sql/1.sql'], volumeMounts: [mount('sql')] }],
      containers: [
        {
          name: 'app',
          image,
          envFrom: [{ secretRef: { name: 'db' } }],
          env: [{ name: 'DSN', value: '$(url)?ssl' }],
          volumeMounts: [mount('sql'), mount('witness')],
        },
      ],
    };
    await box.create(secret, workload('Deployment', pod));
    const command = ['--env', 'url=db://scratch', '--', 'sh', '-c', note('$DSN:$(ls /sql)')];
    const run = (...flags) => box.kubestep(['job', '--from', 'deployment/orders', ...flags, ...command]);
    const refused = await run();
    const codes = [
      refused,
      await run('--init-container', 'fetch'),
      await run(.../--ignore \w+/.exec(refused.stderr)[0].split(' ')),
    ];
    context.expect({ codes: codes.map(({ code }) => code), ran: box.lines() }).toEqual({
      codes: [2, 0, 0],
      ran: ['db://scratch?ssl:1.sql', 'db://scratch?ssl:'],
    });
  });

  test("a variable of the step's envFrom that the app's env would beat is refused", async (context) => {
    const box = await witnessed(context);
    const scratch = { ...secret, metadata: { name: 'scratch' }, stringData: { DB: 'db://scratch', MORE: '1' } };
    await box.create(secret, scratch, workload('Deployment', { containers: [app] }));
    const job = { from: 'deployment/orders', envFrom: [{ secretRef: { name: 'scratch' } }], script: note('$DB') };
    const run = (keys) => box.kubestep(['run', box.workflow({ steps: [{ id: 'a', job: { ...job, ...keys } }] })]);
    context.expect(await run()).toMatchObject({
      code: 2,
      stderr: context.expect.stringContaining('DB would come from deployment/orders, and not from Secret "scratch"'),
    });
    const { code } = await run({ env: [{ name: 'DB', valueFrom: { secretKeyRef: { name: 'scratch', key: 'DB' } } }] });
    context.expect({ code, ran: box.lines() }).toEqual({ code: 0, ran: ['db://scratch'] });
  });

  test('an envFrom that an earlier step makes is compared at the turn of its step', async (context) => {
    const box = await witnessed(context);
    await box.create(secret, workload('Deployment', { containers: [app] }));
    const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'scratch' }, data: { DB: 'scratch' } };
    const job = { from: 'deployment/orders', envFrom: [{ configMapRef: { name: 'scratch' } }], script: note('$DB') };
    const steps = [
      { id: 'make', apply: { manifest } },
      { id: 'a', job },
    ];
    const { code, output } = await box.kubestep(['run', box.workflow({ steps })]);
    context.expect({ code, output, ran: box.lines() }).toEqual({
      code: 1,
      output: context.expect.stringContaining('DB would come from deployment/orders, and not from ConfigMap "scratch"'),
      ran: [],
    });
  });

  test("the Role that rbac prints can read the step's envFrom, and one that cannot is refused", async (context) => {
    const box = await witnessed(context);
    const scratch = { ...secret, metadata: { name: 'scratch' }, stringData: { DB: 'db://scratch' } };
    await box.create(secret, scratch, workload('Deployment', { containers: [app] }));
    const file = (name, keys) => {
      const job = { from: 'deployment/orders', envFrom: [{ secretRef: { name } }], script: note('ran'), ...keys };
      return box.workflow({ steps: [{ id: 'a', job }] });
    };
    const env = await userWith(context, box, (await box.kubestep(['rbac', file('scratch')])).stdout);
    const run = (...given) => box.kubestep(['run', file(...given)], { env });
    const refused = (text) => ({ code: 2, stderr: context.expect.stringContaining(text) });
    context.expect(await run('scratch')).toMatchObject(refused('DB would come from deployment/orders'));
    context.expect(await run('db')).toMatchObject(refused('Secret "db" may not be read, so it is unknown whether'));
    const { code } = await run('db', { ignore: ['db'] });
    context.expect({ code, ran: box.lines() }).toEqual({ code: 0, ran: ['ran'] });
  });

  test("a failed container's last words are shown and not stored, and its outputs reach its undo", async (context) => {
    const box = await witnessed(context);
    const say = (text) => `echo ${text} | tr a-z A-Z > /dev/termination-log`;
    const write = (text) => `echo a=${text} > "$KUBESTEP_OUTPUT"`;
    const step = (id, job, value = `\${{ steps.${id}.outputs.a }}`) => ({
      id,
      needs: [],
      job: { image, ...job },
      cleanup: { job: { image, env: { A: value }, script: note('$A') } },
    });
    const steps = [
      step('words', { command: ['sh', '-c', `${say('dsn=first')}; exit 1`] }, 'none'),
      step('command', { command: ['sh', '-c', `${write('command')}; exit 1`] }),
      step('script', { script: `${write('script')}; ${say('dsn=second')}; exit 1` }),
    ];
    const { code, stdout } = await box.kubestep(['run', box.workflow({ steps })]);
    const stored = JSON.stringify(await box.get('configmaps'));
    context
      .expect({
        code,
        cleaned: box.lines().sort(),
        shown: [...new Set(stdout.match(/DSN=\w+/g))].sort(),
        stored: stored.match(/DSN|FIRST|SECOND/g),
      })
      .toEqual({ code: 1, cleaned: ['command', 'none', 'script'], shown: ['DSN=FIRST', 'DSN=SECOND'], stored: null });
  });

  test("a manifest's Job runs only in the namespace that it names, also where only the run knows the step's", async (context) => {
    const [box, other] = await Promise.all([witnessed(context), witnessed(context)]);
    const spec = { template: { spec: { containers: [{ name: 'main', image }] } } };
    const manifest = { apiVersion: 'batch/v1', kind: 'Job', metadata: { namespace: other.namespace }, spec };
    const pick = { id: 'pick', exec: { script: `echo here=${box.namespace} > "$KUBESTEP_OUTPUT"` } };
    const run = (namespace) => {
      const steps = [pick, { id: 'a', namespace, job: { manifest, script: note('ran') } }];
      return box.kubestep(['run', box.workflow({ name: `orders-${namespace?.length ?? 0}`, steps })]);
    };
    const hint = `Give the step "namespace: ${other.namespace}"`;
    context.expect(await run()).toMatchObject({ code: 2, stderr: context.expect.stringContaining(hint) });
    context.expect((await run('${{ steps.pick.outputs.here }}')).stdout).toContain(hint);
    const { code } = await run(other.namespace);
    const jobs = { here: (await box.names('jobs')).length, there: (await other.names('jobs')).length };
    context.expect({ code, ran: box.lines(), jobs }).toEqual({ code: 0, ran: ['ran'], jobs: { here: 0, there: 1 } });
  });

  test("the app's variables arrive in Kubernetes' order, and its init containers stay behind", async (context) => {
    const box = await witnessed(context);
    const env = [
      { name: 'HOST', value: 'first' },
      { name: 'URL', value: 'db://$(HOST)' },
      { name: 'HOST', value: 'second' },
      { name: 'APP', valueFrom: { fieldRef: { fieldPath: "metadata.labels['app']" } } },
    ];
    const gate = { name: 'gate', image, command: idle };
    await box.create(workload('Deployment', { initContainers: [gate], containers: [{ name: 'app', image, env }] }));
    const file = box.workflow({
      steps: [{ id: 'a', job: { from: 'deployment/orders', script: note('$HOST $URL $APP') } }],
    });
    context
      .expect((await box.kubestep(['plan', file])).stdout)
      .toContain('container "app". Leaves: init container "gate", labels');
    context.expect([(await box.kubestep(['run', file])).code, box.lines()]).toEqual([0, ['second db://first orders']]);
  });

  test.for([
    [
      'a native sidecar that crashes',
      {
        initContainers: [{ name: 'proxy', image, restartPolicy: 'Always', command: ['false'], startupProbe: failing }],
      },
      /proxy/,
    ],
    ['a node that does not exist', { nodeSelector: { none: 'such' } }, /node affinity\/selector/],
  ])('with %s, a borrowed pod ends at startTimeout, with the cause', async ([, pod, cause], context) => {
    const box = await witnessed(context);
    await box.create(
      workload('Deployment', { terminationGracePeriodSeconds: 1, containers: [{ name: 'app', image }], ...pod }),
    );
    const step = {
      id: 'a',
      job: { from: 'deployment/orders', startTimeout: '3s', script: note('ran') },
    };
    const { error } = resultOf(await box.kubestep(['run', box.workflow({ steps: [step] }), '-o', 'json']));
    context
      .expect([error.code, error.message, box.lines()])
      .toEqual(['failed', context.expect.stringMatching(cause), []]);
  });

  test("a hook's file runs whole, with its ConfigMap applied first, within a quota of two Jobs", async (context) => {
    const container = { name: 'main', image, envFrom: [{ configMapRef: { name: 'sql' } }] };
    const objects = [
      {
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { name: 'hook', annotations: { 'helm.sh/hook': 'pre-upgrade' } },
        spec: { template: { spec: { containers: [container] } } },
      },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'sql' }, data: { SQL: 'up' } },
    ];
    const box = await witnessed(context, {
      'hook.yaml': objects.map((object) => JSON.stringify(object)).join('\n---\n'),
    });
    await box.kubectl(['create', 'quota', 'few', '--hard=count/jobs.batch=2']);
    await box.kubectl(['wait', 'quota/few', '--for=jsonpath={.status.used}', '--timeout=3m']);
    const job = { manifest: 'hook.yaml', env: { N: '${{ item }}' }, script: note('$SQL $N') };
    const ended = await box.kubestep(['run', box.workflow({ steps: [{ id: 'a', forEach: [1, 2, 3], job }] })]);
    context.expect([ended.code, box.lines()], ended.output).toEqual([0, ['up 1', 'up 2', 'up 3']]);
  });
});
