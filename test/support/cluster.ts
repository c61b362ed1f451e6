import { randomBytes } from 'node:crypto';
import { inject } from 'vitest';
import { start, startKubestep } from './process.ts';

/** `own` is false for a cluster named by KUBESTEP_TEST_KUBECONFIG, which has no hostPath, images or outages of ours. */
export const testCluster = inject('cluster');

async function succeed(running, what) {
  const { code, stdout, output } = await running.done;
  if (code !== 0) throw new Error(`${what} exited ${code}:\n${output}`);
  return stdout;
}

/** Runs kubectl as the admin and gives its stdout. */
export const kubectl = (args, input) =>
  succeed(start(testCluster.kubectl, ['--kubeconfig', testCluster.kubeconfig, ...args], { input }), `kubectl ${args}`);

/** Runs a command of test/cluster/cluster, such as `api stop` or `image`. */
export const control = (...args) =>
  succeed(start(testCluster.script, args, { env: testCluster.settings }), `cluster ${args}`);

/** A namespace for one test, with kubectl and kubestep bound to it. What the test started ends with it. */
export async function sandbox(context) {
  const namespace = `test-${randomBytes(4).toString('hex')}`;
  const inside = (args, input) => kubectl(['-n', namespace, ...args], input);
  const create = (...items) => inside(['create', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  // On a busy machine the controller that makes this account can lag behind the first pod.
  const items = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default' } },
  ];
  await inside(
    ['apply', '--server-side', '--validate=false', '-f', '-'],
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  );
  const children = [];
  context.onTestFinished(async () => {
    for (const child of children) child.kill('SIGKILL');
    await kubectl(['delete', 'namespace', namespace, '--wait=false']);
  });
  const launch = (args, options = {}) => {
    const env = { KUBECONFIG: testCluster.kubeconfig, ...options.env };
    const running = startKubestep([args[0], '-n', namespace, ...args.slice(1)], { ...options, env });
    children.push(running.child);
    return running;
  };
  return {
    namespace,
    kubectl: inside,
    create,
    get: async (...args) => JSON.parse(await inside(['get', ...args, '-o', 'json'])),
    start: launch,
    kubestep: (args, options) => launch(args, options).done,
  };
}
