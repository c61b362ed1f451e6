import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

// A cluster of its own, which runs and stores as real ones do, and rotates no log before a slow reader has got to it.
process.env.CLUSTER_PORT ??= '16643';
process.env.CLUSTER_UNTUNED = '1';
process.env.CLUSTER_RUNTIME = 'runc';
process.env.CLUSTER_LOG_SIZE = '4Gi';

export default defineConfig({
  test: {
    root: fileURLToPath(new URL('../..', import.meta.url)),
    include: ['test/bench/all.bench.ts'],
    globalSetup: ['test/support/prepare-cluster.ts'],
    setupFiles: ['test/support/isolate.ts', 'test/support/cluster-up.ts'],
    reporters: ['verbose'],
    testTimeout: 3_600_000,
    hookTimeout: 600_000,
    disableConsoleIntercept: true,
  },
});
