import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { from, lastValueFrom, mergeMap } from 'rxjs';
import { connect, request } from '../../packages/watch/src/index.ts';
import { kubectl, testCluster } from '../support/cluster.ts';
import { cliPath, noExtraCertificates } from '../support/process.ts';
import { condaPackage } from '../support/programs.ts';

const gnuTime = `${condaPackage('time')}/bin/time`;
export const cluster = connect({ kubeconfig: testCluster.kubeconfig });

export const cli = (...args) => [process.execPath, cliPath, ...args];
export const program = (name, ...args) => [
  process.execPath,
  fileURLToPath(new URL(`programs/${name}.mjs`, import.meta.url)),
  ...args,
];

/** Runs a command, which must end with `exit`. Gives its wall and CPU time in ms, its peak memory, and what `read` made of stdout. */
export async function measure(command, { kubeconfig = testCluster.kubeconfig, read = text, exit = 0 } = {}) {
  const began = performance.now();
  const child = spawn(gnuTime, ['-f', '\n%M %U %S', ...command], {
    env: { ...process.env, ...noExtraCertificates, KUBECONFIG: kubeconfig },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const [stdout, stderr, [code]] = await Promise.all([read(child.stdout), text(child.stderr), once(child, 'exit')]);
  const ms = performance.now() - began;
  if (code !== exit) throw new Error(`${command.join(' ')} exited ${code}:\n${String(stdout).slice(-2000)}${stderr}`);
  const [kib, user, system] = stderr.trim().split('\n').at(-1).split(' ').map(Number);
  return { ms, cpu: (user + system) * 1000, mib: kib / 1024, stdout };
}

/** A namespace that is ready for pods. It is gone, with the load of deleting it, before the next measurement. */
export async function inNamespace(work) {
  const namespace = `bench-${randomBytes(4).toString('hex')}`;
  await kubectl(['create', 'namespace', namespace]);
  await kubectl(['-n', namespace, 'wait', '--for=create', 'serviceaccount/default', 'configmap/kube-root-ca.crt']);
  try {
    return await work(namespace);
  } finally {
    await kubectl(['delete', 'namespace', namespace, '--timeout=10m']);
  }
}

/** Sends one request for each number below `count`, a few at a time. */
export function sendMany(count, callFor) {
  const numbers = from(Array.from({ length: count }, (_, number) => number));
  return lastValueFrom(numbers.pipe(mergeMap((number) => request(cluster, callFor(number)), 8)));
}

export function jobOf(name, metadata = {}) {
  const containers = [{ name: 'main', image: 'busybox:1.35', command: ['sh', '-c', 'true'] }];
  const spec = { backoffLimit: 0, template: { spec: { restartPolicy: 'Never', containers } } };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: { name, ...metadata }, spec };
}

/** The most watches that were open at once, from now on. */
export function peakWatches(relay) {
  let peak = 0;
  relay.after(() => {
    peak = Math.max(peak, relay.open(({ watch }) => watch).length);
  });
  return () => peak;
}

export const workflow = (steps, more) => JSON.stringify({ version: 1, name: 'bench', steps, ...more });
