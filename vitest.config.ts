import { defineConfig } from 'vitest/config';
import { whyNoCluster } from './test/support/programs.ts';
import { LongestFirst } from './test/support/sequencer.ts';
import { reportSkips } from './test/support/skips.ts';

// Tests wait for events, so this limit only ends one that hangs.
const patient = {
  testTimeout: 240_000,
  hookTimeout: 240_000,
  setupFiles: ['test/support/isolate.ts'],
  // Files share a worker's modules, since loading them anew costs more than most files' tests.
  isolate: false,
};
const onCluster = {
  ...patient,
  globalSetup: ['test/support/prepare-cluster.ts'],
  setupFiles: [...patient.setupFiles, 'test/support/cluster-up.ts'],
  maxConcurrency: 6,
};
// The outage tests need their cluster to themselves. They mostly wait, and the unit tests use that time.
const last = { sequence: { groupOrder: 1 } };

const foreign = process.env.KUBESTEP_TEST_KUBECONFIG;
const noOwnCluster = foreign ? 'the cluster of KUBESTEP_TEST_KUBECONFIG cannot be swapped or stopped' : whyNoCluster();
const noCluster = foreign ? undefined : noOwnCluster && `${noOwnCluster}, and KUBESTEP_TEST_KUBECONFIG names no other`;

// Property tests make much garbage that dies young, which a larger young generation collects in less time.
const execArgv = ['--min-semi-space-size=64', '--max-semi-space-size=64'];
const unit = { ...patient, execArgv, name: 'unit', include: ['packages/*/src/**/*.test.ts'] };
const local = { ...patient, name: 'local', include: ['test/local/**/*.test.ts'] };

/** `obstacle` says why a project cannot run on this machine. */
const projects = [
  { test: { ...unit, ...last } },
  { test: local },
  { test: { ...patient, name: 'package', include: ['test/package/**/*.test.ts'] } },
  {
    obstacle: noCluster,
    test: { ...onCluster, name: 'cluster', include: ['test/e2e/**/*.test.ts'] },
  },
  {
    obstacle: noOwnCluster,
    test: { ...onCluster, name: 'oldest', include: ['test/e2e/**/*.jobs.test.ts'] },
  },
  {
    obstacle: noOwnCluster,
    test: { ...onCluster, ...last, name: 'outage', include: ['test/outage/all.test.ts'] },
  },
];

// Side by side, so that the unit tests use the time in which the local ones wait.
const fastProjects = [{ test: unit }, { test: local }];

export default defineConfig(({ mode }) => {
  const wanted = mode === 'fast' ? fastProjects : projects;
  const leftOut = wanted.flatMap(({ obstacle, test }) =>
    obstacle ? [`${test.include} (${test.name}): ${obstacle}`] : [],
  );
  return {
    test: {
      maxWorkers: 4,
      sequence: { sequencer: LongestFirst },
      reporters: ['default', reportSkips(leftOut)],
      projects: wanted.filter(({ obstacle }) => !obstacle).map(({ test }) => ({ test })),
    },
  };
});
