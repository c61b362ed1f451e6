import { expect, test } from 'vitest';
import { layerJob, runsOnePod } from './layers.ts';
import { manifestBase } from './manifest-base.ts';
import { jobSyntax } from './syntax.ts';

const base = (...containers) => ({ metadata: {}, spec: { template: { spec: { containers } } } });

test('layers merge in order: the base, defaults, the step, jobSpec', () => {
  const config = jobSyntax.merge(
    { env: [{ name: 'B', value: 'defaults' }], envFrom: [{ secretRef: { name: 'two' } }], script: 'true' },
    {
      env: { C: 'step', D: 'step' },
      command: ['migrate'],
      volumeMounts: [{ name: 'data', mountPath: '/b' }],
      jobSpec: { template: { spec: { containers: [{ name: 'app', env: [{ name: 'D', value: 'jobSpec' }] }] } } },
    },
  );
  const { job, container } = layerJob(
    config,
    base({
      name: 'app',
      image: 'app:1',
      args: ['serve'],
      env: ['A', 'B', 'C'].map((name) => ({ name, valueFrom: { secretKeyRef: { name: 's', key: name } } })),
      envFrom: [{ secretRef: { name: 'one' } }],
      volumeMounts: [{ name: 'data', mountPath: '/a' }],
    }),
  );
  expect(config.script).toBeUndefined();
  expect(container).toEqual({
    name: 'app',
    image: 'app:1',
    command: ['migrate'],
    env: [
      { name: 'A', valueFrom: { secretKeyRef: { name: 's', key: 'A' } } },
      { name: 'B', value: 'defaults' },
      { name: 'C', value: 'step' },
      { name: 'D', value: 'jobSpec' },
    ],
    envFrom: [{ secretRef: { name: 'one' } }, { secretRef: { name: 'two' } }],
    volumeMounts: [
      { name: 'data', mountPath: '/a' },
      { name: 'data', mountPath: '/b' },
    ],
  });
  expect([job.spec.backoffLimit, job.spec.template.spec.restartPolicy]).toEqual([0, 'Never']);
});

test('several containers need a name only if the step touches one', () => {
  const two = base({ name: 'app' }, { name: 'proxy' });
  expect(layerJob({}, two).container).toBeUndefined();
  expect(() => layerJob({ script: 'true' }, two)).toThrow('several containers (app, proxy)');
  expect(() => layerJob({ container: 'proxi' }, two)).toThrow('Did you mean "proxy"?');
  two.spec.template.metadata = { annotations: { 'kubectl.kubernetes.io/default-container': 'proxy' } };
  expect(layerJob({ script: 'true' }, two).container.name).toBe('proxy');
});

test.each([
  [{}, true],
  [{ backoffLimit: 1 }, false],
  [{ completions: 2 }, false],
  [{ template: { spec: { restartPolicy: 'OnFailure' } } }, false],
  [{ podFailurePolicy: { rules: [{ action: 'Ignore' }] } }, false],
])('with jobSpec %j, running one pod once is %s', (jobSpec, expected) => {
  expect(runsOnePod(layerJob({ image: 'x', jobSpec }, undefined).job)).toBe(expected);
});

test('a manifest with other objects is refused by name', () => {
  const documents = () => [{ kind: 'ConfigMap' }, { kind: 'Job' }];
  expect(() => manifestBase('job.yaml', { documents })).toThrow('job.yaml must hold one Job, but holds ConfigMap, Job');
});

test('a secret is refused where it would be written into the Job', () => {
  const parts = [{ text: 'x', computed: true, secret: 'PW' }];
  expect(() => jobSyntax.compose(parts, ['labels', 'a'])).toThrow('only through "env"');
  expect(jobSyntax.compose(parts, ['env', 0, 'value'])).toBe('$(KUBESTEP_SECRET_PW)');
});
