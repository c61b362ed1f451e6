import { expect, test } from 'vitest';
import { folder } from '../support/folder.ts';
import { start } from '../support/process.ts';

function runWithNoCluster(context, CI, ...flags) {
  const env = { CI, PATH: folder(context), KUBESTEP_TEST_KUBECONFIG: '', NO_COLOR: '1' };
  const args = ['node_modules/vitest/vitest.mjs', 'run', 'packages/base/src/duration.test.ts', ...flags];
  return start(process.execPath, args, { env }).done;
}

test.for([
  ['', 0],
  ['true', 1],
])('where no cluster can start, CI=%j says what is skipped and exits %i', async ([CI, code], context) => {
  const run = await runWithNoCluster(context, CI);
  expect(run.stdout).toContain('1 passed');
  expect(run.stderr).toMatch(/^Skipped:\n {2}test\/e2e\S+ \(cluster\): the test cluster needs /m);
  expect(run.code).toBe(code);
});

test('a run of only the projects that need no cluster passes without one, also with CI=true', async (context) => {
  const run = await runWithNoCluster(context, 'true', '--project=unit', '--project=local');
  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining('1 passed'), stderr: '' });
});
