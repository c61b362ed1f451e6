import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { chmodSync, existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../../../test/support/folder.ts';
import { isRunning } from '../../../test/support/pids.ts';
import { stepContext } from '../../../test/support/step-context.ts';
import { exec } from './exec.ts';
import { identify, stopGroup } from './process/group.ts';

function begin(testContext, config, overrides) {
  const kind = exec().steps.exec;
  const step = stepContext(realpathSync(folder(testContext, { 'sub/file': '' })), overrides);
  const result = kind.run(config, step.context);
  result.catch(() => {});
  return { ...step, result, stop: () => kind.stop(step.seen.checkpoints[0], step.context) };
}

test('stdout and stderr arrive as lines, in order, and /dev/stderr can be opened', async (context) => {
  const script = 'echo one; echo two > /dev/stderr; printf "three\\r\\n\\nno end é"';
  const { result, seen } = begin(context, { script });
  expect(await result).toEqual({});
  expect(seen.lines).toEqual(['one', 'two', 'three', '', 'no end é']);
});

test('arguments and variables arrive exactly, and no shell reads them', async (context) => {
  const nasty = `$(touch x) $$ "a" 'b' \\ \n*`;
  const program =
    'fs.writeFileSync(process.env.KUBESTEP_OUTPUT, JSON.stringify({ got: [process.argv[1], process.env.A, process.env["log.level"], process.cwd()] }))';
  const config = {
    command: [process.execPath, '-e', program, nasty],
    env: { A: nasty, 'log.level': 'x' },
    workingDir: 'sub',
  };
  const step = begin(context, config);
  expect(await step.result).toEqual({ got: [nasty, nasty, 'x', join(step.context.directory, 'sub')] });
});

test('a failure gives its exit code and last lines, and the script stops there', async (context) => {
  const { result } = begin(context, { script: 'seq 100; (exit 3); echo never' });
  const error = await result.catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'failed', exitCode: 3, message: 'the script exited with code 3' });
  expect(error).toMatchObject({ details: [], log: Array.from({ length: 20 }, (_, at) => String(81 + at)) });
});

test.for([
  [{ script: 'kill -KILL $$' }, 'the script was killed by SIGKILL'],
  [
    { command: ['no-such-program'] },
    '"no-such-program" exited with code 127, which means that a command was not found',
  ],
  [{ script: 'true', workingDir: 'absent' }, 'absent does not exist'],
  [{ command: ['true', 'x'.repeat(3_000_000)] }, 'an argument or variable is too long'],
  [{ script: 'echo oops > "$KUBESTEP_OUTPUT"' }, 'line 1 of $KUBESTEP_OUTPUT is not key=value'],
  [{ script: 'rm "$KUBESTEP_OUTPUT"; mkfifo "$KUBESTEP_OUTPUT"' }, '$KUBESTEP_OUTPUT is no longer a file'],
  [{ script: 'printf "a=\\377" > "$KUBESTEP_OUTPUT"' }, 'cannot be read as UTF-8'],
  [
    { script: 'head -c 600000 /dev/zero > "$KUBESTEP_OUTPUT"' },
    '600000 bytes to $KUBESTEP_OUTPUT, and the limit is 512 KiB',
  ],
])('a failure names its cause: %#', async ([config, message], context) => {
  await expect(begin(context, config).result).rejects.toThrow(message);
});

test('a long script gives long outputs, and leaves no files', async (context) => {
  const value = 'x'.repeat(300_000);
  const { result, seen } = begin(context, {
    script: `echo "$KUBESTEP_OUTPUT"; echo big=${value} > "$KUBESTEP_OUTPUT"`,
  });
  expect(await result).toEqual({ big: value });
  expect(existsSync(dirname(seen.lines[0]))).toBe(false);
});

test('a slow reader holds the process back and loses nothing', async (context) => {
  const reader = new EventEmitter();
  const first = once(reader, 'line');
  let count = 0;
  const log = () => (++count === 1 && reader.emit('line') ? once(reader, 'ready') : undefined);
  const step = begin(context, { script: 'seq 200000; touch done' }, { log });
  await first;
  await begin(context, { script: 'seq 200000 > /dev/null' }).result;
  expect([count, existsSync(join(step.context.directory, 'done'))]).toEqual([1, false]);
  reader.emit('ready');
  await step.result;
  expect(count).toBe(200_000);
});

test('output with no line break is passed on in bounded pieces', async (context) => {
  const { result, seen } = begin(context, { script: 'head -c 1000000 /dev/zero | tr "\\0" x' });
  await result;
  expect(seen.lines.join('')).toHaveLength(1_000_000);
  expect(Math.max(...seen.lines.map((line) => line.length))).toBeLessThan(300_000);
});

test('a background child is stopped with the step, and does not hold it up', async (context) => {
  const { pid } = await begin(context, { script: 'sleep 600 & echo "pid=$!" > "$KUBESTEP_OUTPUT"' }).result;
  expect(isRunning(pid)).toBe(false);
});

test('a child that left the group and holds the pipe does not hang the step', async (context) => {
  const program = `const c = child_process.spawn('sleep', ['600'], { detached: true, stdio: 'inherit' }); c.unref(); console.log(c.pid)`;
  const { result, seen } = begin(context, { command: [process.execPath, '-e', program] });
  await result;
  expect(isRunning(seen.lines[0])).toBe(true);
  process.kill(Number(seen.lines[0]));
});

test('stop ends the whole group, and exit 0 on SIGTERM is not success', async (context) => {
  const step = begin(context, { script: 'trap "echo bye; exit 0" TERM; sh -c \'echo $$; exec sleep 600\' & wait' });
  const pid = await step.logged(/^\d+$/);
  expect(await step.stop()).toEqual({ written: {} });
  expect(isRunning(pid)).toBe(false);
  expect(step.seen.lines).toContain('bye');
  await expect(step.result).rejects.toThrow('was stopped');
});

test('stop gives the real outcome of a process that had ended', async (context) => {
  const step = begin(context, { script: 'echo a=1 > "$KUBESTEP_OUTPUT"' });
  await step.result;
  expect(await step.stop()).toEqual({ outputs: { a: '1' } });
});

test('letting go stops the process, even while its reader is stuck', async (context) => {
  const reader = new EventEmitter();
  const heard = once(reader, 'line');
  const step = begin(context, { script: 'exec yes' }, { log: () => new Promise(() => reader.emit('line')) });
  await heard;
  step.abort();
  await expect(step.result).rejects.toThrow('was stopped');
  expect(isRunning(step.seen.checkpoints[0].pid)).toBe(false);
});

test('nothing runs if the checkpoint cannot be stored', async (context) => {
  const step = begin(context, { script: 'touch ran' }, { checkpoint: () => Promise.reject(new Error('lock lost')) });
  await expect(step.result).rejects.toThrow('lock lost');
  expect(existsSync(join(step.context.directory, 'ran'))).toBe(false);
});

async function bystander(context, script = 'echo; exec sleep 600') {
  const child = spawn('sh', ['-c', script], { detached: true });
  context.onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  return child.pid;
}

test('a process that ignores SIGTERM is killed after its grace', async (context) => {
  const pid = await bystander(context, 'trap "" TERM; echo; exec sleep 600');
  await stopGroup(pid, 50);
  expect(isRunning(pid)).toBe(false);
});

test.for([
  ['the same process', {}, false],
  ['a recycled pid', { started: '1' }, true],
  ['a pid of another machine', { pidSpace: 'elsewhere' }, true],
])('after a crash, stop with the checkpoint of %s', async ([, change, survives], context) => {
  const pid = await bystander(context);
  await exec().steps.exec.stop({ ...identify(pid, 'mark'), grace: 1000, ...change }, stepContext('/').context);
  expect(isRunning(pid)).toBe(survives);
});

test.for([
  [{ command: ['./windows'] }, /^windows has Windows line ends/],
  [{ script: 'sh "windows.sh"' }, /^windows.sh has Windows line ends/],
  [{ command: ['echo hello'] }, /is the program alone/],
  [{ script: 'seq 1000000 | head -n 1' }, /set \+o pipefail/],
  [{ script: '#!/bin/sh\n: ./windows; exit 2' }, /^It printed nothing/],
])('a failure that the shell words misleadingly gets its likely cause: %#', async ([config, cause], context) => {
  const root = folder(context, { windows: '#!/bin/sh\r\ntrue\r\n', 'windows.sh': 'true\r\n' });
  chmodSync(join(root, 'windows'), 0o755);
  const error = await begin(context, { ...config, workingDir: root }).result.catch((thrown) => thrown);
  expect(error.details.at(-1)).toMatch(cause);
});

test.for([
  ['(exit 3) | cat; echo after', 3, []],
  ['#!/bin/sh\n(exit 3) | cat; echo after', 3, []],
  ['#!/usr/bin/env bash\nif [[ a == a ]]; then echo bash; fi; (exit 3) | cat; echo after', 3, ['bash']],
  [`#!${process.execPath}\nconsole.log('node'); process.exit(4)`, 4, ['node']],
])(
  'a script obeys its #! line, and a failure in a pipeline ends it: %#',
  async ([script, exitCode, lines], context) => {
    const { result, seen } = begin(context, { script });
    await expect(result).rejects.toMatchObject({ exitCode });
    expect(seen.lines).toEqual(lines);
  },
);

test('a script runs with a PATH of its own', async (context) => {
  const script = 'echo a=1 > "$KUBESTEP_OUTPUT"';
  expect(await begin(context, { script, env: { PATH: '/absent' } }).result).toEqual({ a: '1' });
});

test.for([
  ['a=1', { a: '1' }, []],
  ['{"a":', undefined, [expect.stringContaining('is not one JSON object')]],
])('a process that wrote %s, and then failed or was stopped', async ([written, outputs, unknown], context) => {
  const write = `echo '${written}' > "$KUBESTEP_OUTPUT"`;
  const failed = begin(context, { script: `${write}; exit 3` });
  await expect(failed.result).rejects.toMatchObject({ exitCode: 3, outputs });
  const stopped = begin(context, { script: `${write}; echo ready; sleep 600` });
  await stopped.logged(/ready/);
  expect(await stopped.stop()).toEqual(outputs && { written: outputs });
  expect({ failed: failed.seen.unknown, stopped: stopped.seen.unknown }).toEqual({ failed: unknown, stopped: unknown });
});
