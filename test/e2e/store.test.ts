import { describe, test } from 'vitest';
import { clusterStore } from '../../packages/adapter-kubernetes/src/store.ts';
import { connect } from '../../packages/watch/src/index.ts';
import { sandbox, testCluster } from '../support/cluster.ts';
import { storeContract } from '../support/store-contract.ts';
import { expectSamplesToOpen, sample } from '../support/stored-format.ts';

describe('the store on Lease and ConfigMaps', () => {
  storeContract(async (context) => {
    const { namespace } = await sandbox(context);
    return () => clusterStore(connect({ kubeconfig: testCluster.kubeconfig }), namespace);
  });
});

test('objects of format 1 open whole', async (context) => {
  const box = await sandbox(context);
  await box.create(...sample('cluster'));
  await expectSamplesToOpen(box.kubestep);
});
