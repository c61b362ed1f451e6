import { describe, test } from 'vitest';
import { testCluster } from '../support/cluster.ts';
import { startRelay } from '../support/relay.ts';
import { userWith } from '../support/rights.ts';
import { resultOf, witnessed } from '../support/witness.ts';

const json = ['--output', 'json'];
const configMap = (name, data = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
});
const labels = { app: 'web' };
const container = {
  name: 'web',
  image: 'busybox:1.35',
  command: ['sh', '-c', 'trap "sleep 1; exit 0" TERM; sleep 9999 & wait'],
};
const web = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web' },
  spec: {
    replicas: 1,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [container] } },
  },
};

describe.skipIf(!testCluster.own).concurrent('apply, patch, delete and wait', () => {
  test('an app is created, scaled down until its pods are gone, and deleted, under the Role that rbac printed', async (context) => {
    const { expect } = context;
    const box = await witnessed(context, {
      'app.yaml': `${JSON.stringify(web)}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, labels: {app: web}}\ndata: {version: 1.10}\n`,
    });
    const env = [{ name: 'VALUE', value: '${{ params.value }}' }];
    const look = `${testCluster.kubectl} --kubeconfig ${testCluster.kubeconfig} -n ${box.namespace}`;
    const file = box.workflow({
      params: { value: { default: 'a$(B)' } },
      steps: [
        { id: 'create', apply: { manifest: 'app.yaml', wait: true } },
        { id: 'read', wait: { resource: 'configmaps', selector: labels, outputs: { versions: 'self.data.version' } } },
        {
          id: 'stop',
          patch: {
            resource: 'deploy/web',
            with: { spec: { replicas: 0, template: { spec: { containers: [{ name: 'web', env }] } } } },
            wait: 'ready',
          },
        },
        { id: 'look', exec: { script: `${look} get pods -o name >> lines` } },
        {
          id: 'app',
          wait: { resource: 'deployment/web', outputs: { container: 'self.spec.template.spec.containers[0]' } },
        },
        { id: 'drop', delete: { resource: 'deployment/web' } },
        { id: 'drop-again', delete: { resource: 'deployment/web' } },
        { id: 'drop-config', delete: { resource: 'cm', selector: 'app=web' } },
      ],
    });
    const role = (await box.kubestep(['rbac', file])).stdout;
    expect(role).toMatch(
      /resources: \[deployments\]\n +resourceNames: \[web\]\n +verbs: \[list, watch, create, patch, delete\]/,
    );
    const user = await userWith(context, box, role);
    const planned = await box.kubestep(['plan', file], { env: user });
    expect(planned.code, planned.output).toBe(0);
    const ended = await box.kubestep(['run', file, ...json], { env: user });
    expect(ended.code, ended.output).toBe(0);
    const { steps } = resultOf(ended);
    expect(steps[1].outputs).toEqual({ versions: ['1.10'] });
    expect(steps[4].outputs.container).toMatchObject({
      image: 'busybox:1.35',
      env: [{ name: 'VALUE', value: 'a$$(B)' }],
    });
    expect([box.lines(), await box.names('deployments,configmaps', '-l', '!kubestep/record')]).toEqual([
      [],
      ['kube-root-ca.crt'],
    ]);
  });

  test('a write whose wait fails is undone, and one that was refused is not', async (context) => {
    const box = await witnessed(context);
    await box.create(configMap('a'));
    const undo = (word) => ({ exec: { script: `echo ${word} >> lines` } });
    const file = box.workflow({
      steps: [
        {
          id: 'refused',
          continueOnError: true,
          patch: { resource: 'cm/absent', with: { data: {} } },
          undo: undo('refused'),
        },
        {
          id: 'written',

          patch: { resource: 'cm/a', with: { data: { x: '1' } }, wait: 'jsonpath=.data=2' },
          undo: undo('written'),
        },
      ],
    });
    const ended = await box.kubestep(['run', file, ...json]);
    context.expect([ended.code, box.lines()]).toEqual([1, ['written']]);
    context.expect(resultOf(ended).error.step).toBe('written');
  });

  test('a migration is not undone under a roll-out that stays, also in a second run, and is under one that changed nothing', async (context) => {
    const box = await witnessed(context);
    await box.create({ ...web, spec: { ...web.spec, replicas: 0 } });
    const release = async (name) => {
      const template = { metadata: { annotations: { release: '2' } } };
      const steps = [
        { id: 'migrate', exec: { script: 'true' }, undo: { exec: { script: `echo undone-${name} >> lines` } } },
        { id: 'roll-out', patch: { resource: 'deploy/web', with: { spec: { template } } } },
        { id: 'smoke', exec: { script: 'false' } },
      ];
      const { code, stdout } = await box.kubestep(['run', box.workflow({ name, steps }), '--new-run']);
      return { code, namesWorkload: stdout.includes('deployment/web') };
    };
    context
      .expect({
        changed: await release('changed'),
        again: await release('changed'),
        same: await release('same'),
        undone: box.lines(),
      })
      .toEqual({
        changed: { code: 1, namesWorkload: true },
        again: { code: 1, namesWorkload: true },
        same: { code: 1, namesWorkload: false },
        undone: ['undone-same'],
      });
  });

  test('a field of another manager is taken over only with force', async (context) => {
    const box = await witnessed(context);
    await box.kubectl(['apply', '--server-side', '-f', '-'], JSON.stringify(configMap('a', { x: 'theirs' })));
    const run = (force) =>
      box.kubestep([
        'run',
        box.workflow({ steps: [{ id: 'a', apply: { manifest: configMap('a', { x: 'ours' }), force } }] }),
      ]);
    context.expect((await run(false)).stdout).toContain('With "force: true"');
    await run(true);
    context.expect((await box.get('cm', 'a')).data.x).toBe('ours');
  });

  test.for([
    [
      'patch',
      { resource: 'deploy/web', with: { spec: { template: { spec: { containers: [{ image: 'x' }] } } } } },
      'merge key',
    ],
    [
      'patch',
      { resource: 'deploy/web', with: { spec: { template: { spec: { containers: ['x'] } } } } },
      'list element types',
    ],
    ['apply', { manifest: { ...web, spec: { replica: 1 } } }, 'field not declared'],
  ])(
    'a malformed %s, which the server answers with a 500, fails at once (%#)',
    async ([kind, config, cause], context) => {
      const box = await witnessed(context);
      await box.create({ ...web, spec: { ...web.spec, replicas: 0 } });
      const { code, stdout } = await box.kubestep(['run', box.workflow({ steps: [{ id: 'a', [kind]: config }] })]);
      context.expect([code, stdout]).toEqual([1, context.expect.stringContaining(cause)]);
    },
  );

  test('a JSON patch whose reply is lost is not sent twice', async (context) => {
    const box = await witnessed(context);
    await box.create({ ...web, spec: { ...web.spec, replicas: 0 } });
    const relay = await startRelay(context);
    relay.after(({ method }) => (method === 'PATCH' ? 'cut' : undefined));
    const add = [{ op: 'add', path: '/spec/template/spec/containers/0/command/-', value: 'more' }];
    const file = box.workflow({
      steps: [{ id: 'a', retry: { attempts: 2 }, patch: { resource: 'deploy/web', type: 'json', with: add } }],
    });
    const { code } = await box.kubestep(['run', file], { env: { KUBECONFIG: relay.kubeconfig } });
    context
      .expect([code, (await box.get('deploy', 'web')).spec.template.spec.containers[0].command])
      .toEqual([4, [...container.command, 'more']]);
  });

  test('a delete that is carried on spares a namesake', async (context) => {
    const box = await witnessed(context);
    await box.create(configMap('a', {}, { finalizers: ['test.invalid/hold'] }));
    const file = box.workflow({ steps: [{ id: 'a', delete: { resource: 'cm/a' } }] });
    const first = box.start(['run', file]);
    await first.printed('held by the finalizers');
    first.child.kill('SIGKILL');
    await box.kubectl(['patch', 'cm', 'a', '--type', 'json', '-p', '[{"op":"remove","path":"/metadata/finalizers"}]']);
    await box.create(configMap('a', { second: 'yes' }));
    context
      .expect([(await box.kubestep(['run', file])).code, (await box.get('cm', 'a')).data])
      .toEqual([0, { second: 'yes' }]);
  });

  test('status --wait gates on a run or a once step with the rights to read alone', async (context) => {
    const { expect } = context;
    const box = await witnessed(context);
    const env = await userWith(context, box, [
      { apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', 'watch'] },
    ]);
    const gates = [
      ['--run-id', 'r'],
      ['--step', 'migrate', '--key', 'v2'],
      ['--step', 'each'],
    ].map((flags) => box.start(['status', 'orders', '--wait', ...flags], { env }));
    await Promise.all(gates.map((gate) => gate.printed('waiting for')));
    const steps = [
      { id: 'migrate', once: 'v2', exec: { script: 'true' } },
      { id: 'each', once: true, forEach: [1, 2], exec: { script: 'true' } },
      { id: 'bad', exec: { script: 'false' } },
    ];
    await box.kubestep(['run', box.workflow({ steps }), '--run-id', 'r']);
    expect((await Promise.all(gates.map(({ done }) => done))).map(({ code }) => code)).toEqual([1, 0, 0]);
    expect((await box.kubestep(['status', 'orders', '--step', 'each', '--item', '2'], { env })).stdout).toContain(
      'succeeded in run r',
    );
    expect(
      (
        await box.kubestep(['status', 'orders', '--step', 'migrate', '--key', 'v3', '--wait', '--timeout', '10s'], {
          env,
        })
      ).code,
    ).toBe(3);
  });
});
