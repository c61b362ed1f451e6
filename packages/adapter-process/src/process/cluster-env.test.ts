import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { folder } from '../../../../test/support/folder.ts';
import { stepContext } from '../../../../test/support/step-context.ts';
import { exec, local } from '../index.ts';
import { clusterEnv } from './cluster-env.ts';

const entry = (name, cluster, namespace) => ({ name, context: { cluster, user: 'me', namespace } });

function kubeconfigs(context, env = {}) {
  const root = folder(context, {
    one: JSON.stringify({ 'current-context': 'dev', contexts: [entry('dev', 'kind', 'mine')] }),
    two: JSON.stringify({
      contexts: [entry('dev', 'hidden'), entry('staging', 'far', 'theirs')],
      users: [{ name: 'me', user: { token: 'made-up' } }],
    }),
  });
  const files = ['absent', 'one', 'two'].map((name) => join(root, name));
  const all = { KUBECONFIG: files.join(':'), KUBERNETES_SERVICE_HOST: undefined, ...env };
  for (const [name, value] of Object.entries(all)) vi.stubEnv(name, value);
  context.onTestFinished(() => vi.unstubAllEnvs());
  return { root, files };
}

const selecting = (name, cluster, namespace) => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': name,
  contexts: [entry(name, cluster, namespace)],
});

test.for([
  ['exec', () => exec().steps.exec, {}],
  ['a local job', () => local().steps.job, { image: 'test.invalid/app' }],
])("%s gets the run's context with the step's namespace, and no credential", async ([, kind, more], context) => {
  const { root, files } = kubeconfigs(context, { HELM_NAMESPACE: 'other', HELM_KUBECONTEXT: 'other' });
  const run = async (config) => {
    const step = stepContext(root, { kubeconfig: { files, context: 'staging' }, namespace: 'shop' });
    await kind().run({ ...more, ...config }, step.context);
    return step.seen.lines;
  };
  const [rest, selector] = await run({
    script: 'echo "${KUBECONFIG#*:}$HELM_NAMESPACE$HELM_KUBECONTEXT"; cat "${KUBECONFIG%%:*}"',
  });
  expect({ rest, selector: JSON.parse(selector) }).toEqual({
    rest: files.join(':'),
    selector: selecting('staging', 'far', 'shop'),
  });
  const env = more.image ? [{ name: 'KUBECONFIG', value: '/own' }] : { KUBECONFIG: '/own' };
  expect(await run({ script: 'echo "$KUBECONFIG"', env })).toEqual(['/own']);
});

test.for([
  ['no namespace', {}, undefined, 'default', undefined],
  ["the run's", {}, 'default', 'default', selecting('dev', 'kind', 'default')],
  ["the step's", {}, undefined, 'shop', selecting('dev', 'kind', 'shop')],
  ['a context', { context: 'staging' }, 'shop', 'shop', selecting('staging', 'far', 'shop')],
])('with --local and %s', async ([, options, ofRun, namespace, expected], context) => {
  const { root } = kubeconfigs(context);
  const { kubeconfig } = local(options).store({ namespace: ofRun, directory: root });
  const { KUBECONFIG } = await clusterEnv({ kubeconfig, namespace }, root);
  expect(KUBECONFIG && JSON.parse(readFileSync(KUBECONFIG.split(':')[0], 'utf8'))).toEqual(expected);
});

test("under a pod's service account, the namespace is given as kubectl takes it there", async (context) => {
  const { root } = kubeconfigs(context, { KUBECONFIG: '/absent', KUBERNETES_SERVICE_HOST: '127.0.0.1' });
  expect(await clusterEnv({ kubeconfig: undefined, namespace: 'shop' }, root)).toEqual({ POD_NAMESPACE: 'shop' });
});
