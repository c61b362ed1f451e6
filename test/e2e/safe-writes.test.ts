// What apply and patch do when a step says nothing more than what to write.

import { describe, expect, test } from 'vitest';
import { eventually, kubectl, sandbox, testCluster } from '../support/cluster.ts';
import { step } from '../support/object-step.ts';
import { userWith } from '../support/rights.ts';
import { configMap, definition, deployment } from '../support/watch-objects.ts';
import { resultOf, witnessed } from '../support/witness.ts';

const inTemplate = (container) => ({ spec: { template: { spec: { containers: [{ name: 'main', ...container }] } } } });
const release = (value) => inTemplate({ env: [{ name: 'RELEASE', value }] });
const idle = (more) => deployment('app', { replicas: 0, ...more });
const secret = (stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData });

describe.skipIf(!testCluster.own).concurrent('a write to a workload', () => {
  test('fails while its new pods cannot start, also when it is made again, unless it says not to wait', async (context) => {
    const box = await witnessed(context);
    await box.create(idle({ progressDeadlineSeconds: 1, pod: { nodeSelector: { no: 'where' } } }));
    const run = async (patch) => {
      const file = box.workflow({
        steps: [{ id: 'a', idempotent: true, patch: { resource: 'deploy/app', ...patch } }],
      });
      const ended = await box.kubestep(['run', file, '--output', 'json']);
      return { code: ended.code, message: resultOf(ended).error?.message };
    };
    const failure = { code: 1, message: expect.stringContaining('passed its progress deadline') };
    const up = { with: { spec: { replicas: 1, ...release('2').spec } } };
    expect(await run(up)).toEqual(failure);
    expect(await run(up)).toEqual(failure);
    expect(await run({ ...up, wait: false })).toEqual({ code: 0 });
    expect(await run({ with: { metadata: { labels: { a: 'b' } } } })).toEqual({ code: 0 });
  });

  test('ends only once the old pod has gone, which a wait that may not read pods does not guess', async (context) => {
    const box = await sandbox(context);
    const container = { command: ['sh', '-c', 'until [ -e /tmp/stop ]; do sleep 0.5; done; sleep 1'] };
    await step(box, 'apply', {
      manifest: deployment('app', { container, pod: { terminationGracePeriodSeconds: 240 } }),
    });
    const [old] = (await box.get('pods')).items.map(({ metadata }) => metadata.name);
    const reasons = [];
    const next = release('2');
    next.spec.template.spec.terminationGracePeriodSeconds = 1;
    const rolling = step(
      box,
      'patch',
      { resource: 'deploy/app', with: next },
      { progress: (text) => reasons.push(text) },
    );
    await eventually(() => expect(reasons.at(-1)).toContain(`has 1 pod still terminating: ${old}`));

    const env = await userWith(context, box, [
      { apiGroups: ['apps'], resources: ['deployments'], verbs: ['list', 'watch', 'patch'] },
    ]);
    expect(await box.kubestep(['wait', 'deploy/app'], { env })).toMatchObject({
      code: 5,
      stderr: expect.stringContaining('Grant "list" and "watch" on pods'),
    });
    const blind = { kubeconfig: env.KUBECONFIG };
    await expect(step(box, 'patch', { resource: 'deploy/app', with: release('3') }, blind)).rejects.toMatchObject({
      code: 'cluster',
      details: expect.arrayContaining([`not allowed to list pods in namespace "${box.namespace}"`]),
    });
    await box.kubectl(['exec', old, '--', 'touch', '/tmp/stop']);
    await rolling;
    expect((await box.get('pods')).items.map(({ spec }) => spec.containers[0].env?.[0].value)).toEqual(['2']);
  });

  test("that crashes has its pod's lines only in the error's log, which the command prints", async (context) => {
    const box = await sandbox(context);
    const manifest = deployment('app', {
      container: { command: ['sh', '-c', 'echo db://hunter2; exit 7'], readinessProbe: { tcpSocket: { port: 1 } } },
    });
    await box.create(manifest);
    // A read that the kubelet is slow to answer leaves the lines out.
    await eventually(async () => {
      const { stderr } = await box.kubestep(['wait', 'deploy/app', '--timeout=0']);
      expect(stderr).toMatch(/exited with code 7\n +Its last lines:\n +db:\/\/hunter2/);
    });
    await eventually(async () => {
      const error = await step(box, 'apply', { manifest, force: true }, { deadline: Date.now() + 2000 }).catch(
        (thrown) => thrown,
      );
      expect(error).toMatchObject({ code: 'timeout', log: ['db://hunter2'] });
      expect([error.message, ...error.details].join('\n')).toMatch(/^(?!.*hunter2).*code 7.*"wait: false"/s);
    });
  });

  test('under OnDelete ends once the pod has been replaced', async (context) => {
    const box = await sandbox(context);
    await step(box, 'apply', {
      manifest: { ...deployment('app', { updateStrategy: { type: 'OnDelete' } }), kind: 'StatefulSet' },
    });
    const reasons = [];
    const rolling = step(
      box,
      'patch',
      { resource: 'sts/app', with: release('2') },
      { progress: (text) => reasons.push(text) },
    );
    await eventually(() => expect(reasons.at(-1)).toContain('has 1 of 1 pod on an old template, which under OnDelete'));
    await box.kubectl(['delete', 'pod/app-0', '--wait=false']);
    await rolling;
    expect((await box.get('pod/app-0')).spec.containers[0].env).toEqual([{ name: 'RELEASE', value: '2' }]);
    await step(box, 'patch', { resource: 'sts/app', with: { spec: { replicas: 0 } } });
    expect((await box.get('pods')).items).toEqual([]);
  });

  test('under a partition is not ready, and the documented conditions wait for the canary alone', async (context) => {
    const box = await sandbox(context);
    const spec = { replicas: 2, podManagementPolicy: 'Parallel', updateStrategy: { rollingUpdate: { partition: 1 } } };
    await step(box, 'apply', { manifest: { ...deployment('app', spec), kind: 'StatefulSet' } });
    const wait = ['jsonpath={.status.updatedReplicas}=1', 'jsonpath={.status.readyReplicas}=2'];
    await step(box, 'patch', { resource: 'sts/app', with: release('2'), wait });
    const releases = (await box.get('pods')).items.map((pod) => pod.spec.containers[0].env?.[0].value);
    const { code, stderr } = await box.kubestep(['wait', 'sts/app', '--timeout=0']);
    expect({ releases, code, stderr }).toEqual({
      releases: [undefined, '2'],
      code: 3,
      stderr: expect.stringContaining('until its partition of 1 is lowered'),
    });
  });

  test('by a JSON patch escapes the $ of an expression only where the kubelet would expand it', async (context) => {
    const box = await witnessed(context);
    await box.create(idle());
    const value = '${{ params.text }}';
    const add = (path, added) => ({ op: 'add', path: `/spec/template/${path}`, value: added });
    const operations = [
      add('spec/containers/0/command/-', value),
      add('spec/containers/0/env', [{ name: 'A', value }]),
      add('metadata/annotations', { a: value }),
    ];
    const steps = [{ id: 'a', patch: { resource: 'deploy/app', type: 'json', with: operations } }];
    const { code } = await box.kubestep(['run', box.workflow({ params: { text: { default: 'pa$$w' } }, steps })]);
    const { metadata, spec } = (await box.get('deploy/app')).spec.template;
    const [{ command, env }] = spec.containers;
    expect({ code, argument: command.at(-1), variable: env[0].value, annotation: metadata.annotations.a }).toEqual({
      code: 0,
      argument: 'pa$$$$w',
      variable: 'pa$$$$w',
      annotation: 'pa$$w',
    });
  });

  test('is refused if it would leave the pods of a ReplicaSet on the old template', async (context) => {
    const box = await sandbox(context);
    await box.create({ ...deployment('app', { pod: { nodeSelector: { no: 'where' } } }), kind: 'ReplicaSet' });
    await eventually(async () => expect((await box.get('rs/app')).status.replicas).toBe(1));
    await expect(step(box, 'patch', { resource: 'rs/app', with: release('2') })).rejects.toThrow('would keep its pods');
    expect((await box.get('rs/app')).metadata.generation).toBe(1);
  });

  test('is live only if it changes the pod template', async (context) => {
    const box = await sandbox(context);
    const liveOf = async (kind, config) => {
      const stored = [];
      await step(box, kind, { ...config, wait: false }, { checkpoint: async (_, { live }) => stored.push(live) }).catch(
        () => {},
      );
      return stored[0];
    };
    const patch = (body) => liveOf('patch', { resource: 'deploy/app', with: body });
    expect({
      created: await liveOf('apply', { manifest: idle() }),
      appliedAgain: await liveOf('apply', { manifest: idle() }),
      otherField: await patch({ spec: { minReadySeconds: 1 } }),
      refused: await patch(inTemplate({ imagePullPolicy: 'Sometimes' })),
      changed: await patch(release('2')),
      patchedAgain: await patch(release('2')),
    }).toEqual({ created: 'deployment/app', changed: 'deployment/app' });
  });
});

describe.skipIf(!testCluster.own).concurrent('apply after kubectl', () => {
  const first = idle({
    container: {
      env: [
        { name: 'SKIP_AUTH', value: 'true' },
        { name: 'DB', value: 'a' },
      ],
      ports: [{ containerPort: 80 }],
      readinessProbe: { httpGet: { port: 80 } },
      livenessProbe: { tcpSocket: { port: 80 } },
    },
  });
  // The server would refuse this while the fields that it replaces are still there.
  const second = idle({
    container: {
      env: [{ name: 'DB', valueFrom: { secretKeyRef: { name: 'db', key: 'url' } } }],
      ports: [{ containerPort: 80 }],
      readinessProbe: { exec: { command: ['true'] } },
    },
  });

  test.for([[['apply']], [['apply --server-side']], [['create --save-config']], [['create', 'apply']]])(
    '%j leaves what kubectl would',
    async ([commands], context) => {
      const [ours, theirs] = await Promise.all([sandbox(context), sandbox(context)]);
      const give = (box, command, manifest) =>
        box.kubectl([...command.split(' '), '-f', '-'], JSON.stringify(manifest));
      const prepare = async (box) => {
        for (const command of commands) await give(box, command, first);
        await box.kubectl(['set', 'env', 'deploy/app', 'BY_HAND=1']);
      };
      await Promise.all([ours, theirs].map(prepare));
      await give(theirs, commands[0].includes('server-side') ? commands[0] : 'apply', second);
      await step(ours, 'apply', { manifest: second });
      const [{ spec }, wanted] = await Promise.all([ours.get('deploy/app'), theirs.get('deploy/app')]);
      expect(spec).toEqual(wanted.spec);
      expect(spec.template.spec.containers[0].env.map(({ name }) => name).sort()).toEqual(['BY_HAND', 'DB']);
    },
  );

  test('create: what no manifest has listed stays, and what one has listed goes with it', async (context) => {
    const box = await sandbox(context);
    await box.kubectl(['create', '-f', '-'], JSON.stringify(configMap('a', { changed: '1', same: '1', other: '1' })));
    await step(box, 'apply', { manifest: configMap('a', { changed: '2', same: '1' }) });
    await step(box, 'apply', { manifest: configMap('a', { changed: '2' }) });
    expect((await box.get('cm/a')).data).toEqual({ changed: '2', other: '1' });
  });

  test("a key that is dropped from a Secret's stringData goes", async (context) => {
    const box = await sandbox(context);
    await box.kubectl(['apply', '-f', '-'], JSON.stringify(secret({ a: '1', b: '1', c: '1' })));
    await step(box, 'apply', { manifest: secret({ a: '1', b: '1' }) });
    await step(box, 'apply', { manifest: secret({ a: '2' }) });
    expect((await box.get('secret/db')).data).toEqual({ a: btoa('2') });
  });
});

describe.skipIf(!testCluster.own).concurrent("a Secret's content", () => {
  test.for([
    ['patch', { resource: 'secret/db', type: 'merge', with: { data: { b: '%new-password%' } } }, 'illegal base64'],
    ['patch', { resource: 'secret/db', with: { stringData: { b: 'new-password' }, typo: 1 } }, 'unknown field "typo"'],
    ['apply', { manifest: { ...secret({}), data: { b: ['new-password'] } } }, '.data.b'],
  ])('is not in the error of a %s that the server refuses (%#)', async ([kind, config, cause], context) => {
    const box = await sandbox(context);
    await box.create(secret({ a: 'old-password' }));
    const error = await step(box, kind, config).catch((thrown) => thrown);
    expect(error.message).toContain(cause);
    expect(JSON.stringify([error.message, error])).not.toMatch(new RegExp(`-password|${btoa('old-password')}`));
  });

  test('is in no checkpoint or output', async (context) => {
    const box = await sandbox(context);
    await box.kubectl(['apply', '-f', '-'], JSON.stringify(secret({ a: 'old-password' })));
    const stored = [];
    const config = { resource: 'secret/db', with: { stringData: { b: 'weak' } }, wait: true };
    await step(box, 'patch', config, { checkpoint: async (data) => stored.push(data) });
    const outputs = await step(box, 'wait', { resource: 'secret/db', outputs: { notes: 'self.metadata.annotations' } });
    expect({ stored, outputs }).toEqual({ stored: [{ written: false }, { written: true }], outputs: { notes: {} } });
  });
});

test
  .skipIf(!testCluster.own)
  .concurrent('a custom kind is ready once it exists only if it has no status', async (context) => {
    const box = await sandbox(context);
    const group = `${box.namespace}.test.invalid`;
    const defined = (kind, version) => {
      const made = definition(group, 'v1', kind);
      Object.assign(made.spec.versions[0], version);
      context.onTestFinished(() => kubectl(['delete', 'crd', made.metadata.name, '--wait=false']));
      return [made, { apiVersion: `${group}/v1`, kind, metadata: { name: 'a' } }];
    };
    const manifest = [
      ...defined('Plain'),
      ...defined('Served', { subresources: { status: {} } }),
      ...defined('Inline', {
        schema: { openAPIV3Schema: { type: 'object', properties: { status: { type: 'object' } } } },
      }),
    ];
    await step(box, 'apply', { manifest });
    await step(box, 'wait', { resource: `plains.${group}/a` });
    const check = async (plural) => (await box.kubestep(['wait', `${plural}.${group}/a`, '--timeout=0'])).code;
    expect({ plain: await check('plains'), served: await check('serveds'), inline: await check('inlines') }).toEqual({
      plain: 0,
      served: 3,
      inline: 3,
    });
  });
