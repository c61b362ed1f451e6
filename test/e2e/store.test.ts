import { describe } from 'vitest';
import { clusterStore } from '../../packages/adapter-kubernetes/src/store.ts';
import { connect } from '../../packages/watch/src/index.ts';
import { sandbox, testCluster } from '../support/cluster.ts';
import { storeContract } from '../support/store-contract.ts';

describe('the store on Lease and ConfigMaps', () => {
  storeContract(async (context) => {
    const { namespace } = await sandbox(context);
    return () => clusterStore(connect({ kubeconfig: testCluster.kubeconfig }), namespace);
  });
});
