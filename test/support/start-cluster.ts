import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const script = fileURLToPath(new URL('../cluster/cluster', import.meta.url));
const oldestVersion = '1.24.3';

/** Starts the project's cluster. One that is already up is used and left up, which keeps reruns quick. */
export default function setup(project) {
  const foreign = process.env.KUBESTEP_TEST_KUBECONFIG;
  if (foreign) {
    project.provide('cluster', { own: false, kubeconfig: foreign, kubectl: 'kubectl' });
    return undefined;
  }
  const port = Number(process.env.CLUSTER_PORT ?? 16443);
  const settings =
    project.name === 'oldest'
      ? { CLUSTER_PORT: String(port + 100), CLUSTER_K8S: oldestVersion }
      : { CLUSTER_PORT: String(port) };
  const control = (...args) =>
    execFileSync(script, args, { env: { ...process.env, ...settings }, stdio: ['ignore', 'pipe', 'inherit'] });
  const exports = String(control('env'));
  const kubeconfig = /KUBECONFIG=(\S+)/.exec(exports)[1];
  const wasUp = String(control('state')).trim() === 'up';
  control('up');
  const kubectl = `${/PATH=([^:]+)/.exec(exports)[1]}/kubectl`;
  if (!existsSync(kubectl)) throw new Error(`the cluster script installed no ${kubectl}`);
  project.provide('cluster', { own: true, kubeconfig, kubectl, script, settings });
  return () => void (wasUp || control('down'));
}
