import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../support/folder.ts';
import { kubestep } from '../support/process.ts';

test('the starter runs with --local, and skips its once step the second time', async (context) => {
  const cwd = folder(context);
  expect((await kubestep(['init', 'db/1.10.yaml'], { cwd })).stdout).toContain('kubestep run db/1.10.yaml --local');
  const run = () => kubestep(['run', 'db/1.10.yaml', '--local'], { cwd });
  expect(await run()).toMatchObject({ code: 0, stdout: expect.stringContaining('migrating to v1') });
  expect(await run()).toMatchObject({ code: 0, stdout: expect.stringContaining('migrate was skipped') });
});

test('a file that is there is left as it is', async (context) => {
  const cwd = folder(context, { 'kubestep.yaml': 'mine' });
  expect(await kubestep(['init'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('already exists'),
  });
  expect(readFileSync(join(cwd, 'kubestep.yaml'), 'utf8')).toBe('mine');
});

test('YAML is not written under a JSON name', async (context) => {
  const cwd = folder(context);
  const { code, stderr } = await kubestep(['init', 'db.json'], { cwd });
  expect([code, stderr, readdirSync(cwd)]).toEqual([2, expect.stringContaining('kubestep init db.yaml'), []]);
});
