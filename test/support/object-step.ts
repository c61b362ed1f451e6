import { kubernetes } from '../../packages/adapter-kubernetes/src/index.ts';
import { connect } from '../../packages/watch/src/index.ts';
import { testCluster } from './cluster.ts';
import { stepContext } from './step-context.ts';

export const admin = connect({ kubeconfig: testCluster.kubeconfig });

/** Calls a step kind in a sandbox, with no engine. */
export function step(box, kind, config, { kubeconfig, ...overrides } = {}) {
  const { namespace } = box;
  const { context } = stepContext('.', { namespace, run: { namespace }, ...overrides });
  return kubernetes(kubeconfig ? connect({ kubeconfig }) : admin).steps[kind].run(config, context);
}
