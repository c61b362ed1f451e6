import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { folder } from '../support/folder.ts';
import { cliPath, kubestep } from '../support/process.ts';

test('a run whose reader has stalled goes on to its end and frees its lock', async (context) => {
  const flood = `(yes "$(printf %04000d 1)" || true) | head -n 12000`;
  const cwd = folder(context, {
    'flood.yaml': `version: 1\nname: w\nsteps: [{id: a, exec: {script: '${flood}'}}, {id: b, exec: {script: touch done}}]`,
    'next.yaml': 'version: 1\nname: w\nsteps: [{id: c, exec: {script: "true"}}]',
  });
  const stalled = spawn(process.execPath, [cliPath, 'run', 'flood.yaml', '--local'], { cwd });
  context.onTestFinished(() => stalled.kill('SIGKILL'));
  const exit = once(stalled, 'exit');
  await vi.waitUntil(() => existsSync(join(cwd, 'done')), { timeout: 200_000 });
  expect((await kubestep(['run', 'next.yaml', '--local'], { cwd })).code).toBe(0);
  expect(stalled.exitCode).toBe(null);

  const printed = await text(stalled.stdout);
  expect(printed.replace(/^.*0{100}.*\n/gm, '')).toMatch(/✔ b succeeded/);
  expect(await exit).toEqual([0, null]);
});
