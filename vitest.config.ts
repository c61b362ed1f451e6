import { defineConfig } from 'vitest/config';

// Tests wait for events, so this limit only ends one that hangs.
const patient = { testTimeout: 240_000, hookTimeout: 240_000, setupFiles: ['test/support/isolate.ts'] };
const onCluster = { ...patient, globalSetup: ['test/support/start-cluster.ts'], maxConcurrency: 6 };

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      { test: { ...patient, name: 'unit', include: ['packages/*/src/**/*.test.ts'] } },
      { test: { ...patient, name: 'local', include: ['test/local/**/*.test.ts'] } },
      { test: { ...onCluster, name: 'cluster', include: ['test/e2e/**/*.test.ts'], sequence: { groupOrder: 1 } } },
      {
        test: {
          ...onCluster,
          name: 'oldest',
          include: ['test/e2e/**/*.jobs.test.ts'],
          sequence: { groupOrder: 2 },
        },
      },
      // These stop the API server, so nothing else may use that cluster meanwhile.
      {
        test: {
          ...onCluster,
          name: 'outage',
          include: ['test/outage/**/*.test.ts'],
          fileParallelism: false,
          sequence: { groupOrder: 3 },
        },
      },
    ],
  },
});
