import { control, testCluster } from './cluster.ts';
import { condaPackage, fluxPackage, helmPackage, postgresPackage } from './programs.ts';

// An idle cluster costs CPU, so each starts with the first test file that needs it.
if (testCluster.own) {
  await control('up');
  // On first use, an install would stall the tests that run beside it in this process.
  for (const spec of [postgresPackage, helmPackage, fluxPackage]) condaPackage(spec);
}
