import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expandDollars } from '@kubestep/job-spec';
import { expect, test } from 'vitest';
import { folder } from '../../../../test/support/folder.ts';
import { addLoggedLine, readOutputs, withoutOutputs } from './outputs.ts';
import { setScript } from './script.ts';

/** Runs the container's command here, and keeps of its outputs what the kubelet would. */
function run(context, script, given = '') {
  const cwd = folder(context, { given, output: '' });
  const container = { name: 'main' };
  setScript(script, container, { spec: { containers: [container] } });
  const [program, ...args] = container.command.map((text) => expandDollars(text, new Map()));
  const env = { PATH: process.env.PATH, KUBESTEP_OUTPUT: `${cwd}/output` };
  // The wrapper signals its whole process group.
  const { status, stdout } = spawnSync(program, args, { cwd, env, encoding: 'utf8', detached: true });
  const lines = stdout.split('\n').slice(0, -1);
  const message = readFileSync(env.KUBESTEP_OUTPUT).subarray(-4096).toString();
  const outputs = (log = lines) =>
    readOutputs({ message, messageLimit: 4096, wrapped: true, logged: log.reduce(addLoggedLine, undefined) });
  return { status, lines, outputs };
}

const copy = 'cat given > "$KUBESTEP_OUTPUT"';

test.for([0, 4095, 4096, 512 * 1024])('outputs of %i bytes arrive, and are not shown', (bytes, context) => {
  const value = 'x'.repeat(Math.max(0, bytes - 2));
  const { status, lines, outputs } = run(context, `echo working; ${copy}`, bytes ? `a=${value}` : '');
  expect([status, lines.flatMap((line) => withoutOutputs(line) ?? [])]).toEqual([0, ['working']]);
  expect(lines.length > 1).toBe(bytes >= 4096);
  expect(outputs()).toEqual(bytes ? { a: value } : {});
});

test.for([
  ['too many', `a=${'x'.repeat(512 * 1024)}`, 'it wrote 524290 bytes to $KUBESTEP_OUTPUT, and the limit is 512 KiB'],
  ['few, and not UTF-8', Buffer.from('a=caf\xe9', 'latin1'), 'holds bytes that are not UTF-8'],
  ['many, and not UTF-8', Buffer.from(`a=caf\xe9${'x'.repeat(9000)}`, 'latin1'), 'cannot be read as UTF-8'],
])('outputs that are %s are refused', ([, given, message], context) => {
  expect(run(context, copy, given).outputs).toThrow(message);
});

test('outputs of which the log has lost a line are not passed on', (context) => {
  const { lines, outputs } = run(context, copy, `a=${'x'.repeat(20_000)}`);
  expect(() => outputs(lines.toSpliced(2, 1))).toThrow("travels in the pod's log, where it was not found");
});

test.for([
  ['fails', 'exit 7', 7],
  ['is stopped', 'kill -TERM $PPID; sleep 600', 143],
])('a script that %s keeps its exit code and its outputs', ([, end, code], context) => {
  const a = 'x'.repeat(9000);
  const { status, outputs } = run(context, `${copy}; ${end}`, `a=${a}`);
  expect({ status, outputs: outputs() }).toEqual({ status: code, outputs: { a } });
});

test.for([
  ['#!/bin/bash\nfor n in {1..2}; do echo $n; done; false; echo unreached', 1, ['1', '2']],
  ['#!/usr/bin/env -S bash -o pipefail\n(exit 3) | cat', 3, []],
  ['#!/no/such/sh\necho ran', 127, []],
])('%j runs under its #! line', ([script, status, lines], context) => {
  expect(run(context, script)).toMatchObject({ status, lines });
});
