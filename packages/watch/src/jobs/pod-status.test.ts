import { expect, test } from 'vitest';
import { describeExit } from './pod-status.ts';

const pod = { spec: { containers: [{ name: 'app' }] } };
const layers = 'failed to create containerd task: failed to create shim task: OCI runtime create failed: ';

test.for([
  [
    'runc',
    `${layers}runc create failed: unable to start container process: exec: "x": executable file not found in $PATH: unknown`,
    'exec: "x": executable file not found in $PATH',
  ],
  [
    'crun',
    `${layers}the path \`/x\` exists but it is not executable: Operation not permitted: unknown`,
    'the path `/x` exists but it is not executable: Operation not permitted',
  ],
  ['another runtime', 'the sandbox is gone', 'the sandbox is gone'],
  ['a silent runtime', undefined, 'the container runtime gave no reason'],
])('a start error from %s is given by its cause', ([, message, cause]) => {
  expect(describeExit(pod, 'app', { exitCode: 128, reason: 'StartError', message })).toBe(
    `container "app" could not be started: ${cause} (exit 128)`,
  );
});
