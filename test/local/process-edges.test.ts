import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../support/folder.ts';
import { cliPath, eventsOf, kubestep, start, startKubestep } from '../support/process.ts';

const workflow = (steps, more = {}) => JSON.stringify({ version: 1, name: 'edges', ...more, steps }, null, 2);
const step = (id, script) => ({ id, exec: { script } });
const run = ['run', 'flow.json', '--local'];

test.for([
  [[], 'Usage: kubestep'],
  [['run'], "missing required argument 'file'"],
  [['run', 'a.yaml', '--retry-faild'], 'Did you mean --retry-failed?'],
  [['\x1b[2J\n::error::x'], '\\::error::x'],
])('kubestep %j is a usage error', async ([args, message]) => {
  const { code, stdout, stderr } = await kubestep(args);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/[^\P{Cc}\n]|^\s+at /mu);
});

test.for(['xml=out.xml', 'junit', 'json=flow.json/out.json'])(
  '--report %s stops the run from starting',
  async (report, context) => {
    const cwd = folder(context, { 'flow.json': workflow([step('a', 'touch ran')]) });
    const { code, stderr } = await kubestep([...run, '--report', report], { cwd });
    expect(code).toBe(2);
    expect(stderr).toContain('report');
    expect(existsSync(join(cwd, 'ran'))).toBe(false);
  },
);

test('a reader that leaves does not stop the run or its report', async (context) => {
  const steps = [step('a', 'echo waiting; until [ -e go ]; do sleep 0.1; done; seq 100000'), step('b', 'touch ran')];
  const cwd = folder(context, { 'flow.json': workflow(steps) });
  const running = startKubestep([...run, '--report', 'json=run.json'], { cwd });
  await running.printed('a | waiting');
  running.child.stdout.destroy();
  running.child.stderr.destroy();
  writeFileSync(join(cwd, 'go'), '');
  expect((await running.done).code).toBe(0);
  expect(existsSync(join(cwd, 'ran'))).toBe(true);
  expect(JSON.parse(readFileSync(join(cwd, 'run.json'), 'utf8')).status).toBe('succeeded');
});

test('all output is written, and the process exits although a plugin left a timer', async (context) => {
  const cwd = folder(context, {
    'flow.json': workflow([step('a', 'seq 50000')], { plugins: ['./timer.mjs'] }),
    'timer.mjs': "setInterval(() => {}, 1000); export default { name: 'timer', onEvent() {} };",
  });
  const { code, stdout } = await kubestep(run, { cwd });
  expect(code).toBe(0);
  expect(stdout.match(/^a \| \d+$/gm)).toHaveLength(50_000);
  expect(stdout).toMatch(/succeeded in \S+\n$/);
});

test("with --output json, a plugin's console.log goes to stderr", async (context) => {
  const cwd = folder(context, {
    'flow.json': workflow([step('a', 'true')], { plugins: ['./chatty.mjs'] }),
    'chatty.mjs': "export default { name: 'chatty', onEvent: (event) => console.log('saw', event.type) };",
  });
  const result = await kubestep([...run, '--output', 'json'], { cwd });
  expect(eventsOf(result).at(-1).result.status).toBe('succeeded');
  expect(result.stderr).toContain('saw step-finished');
});

test("an error in a plugin's timer that no step set names its file and the way on", async (context) => {
  const cwd = folder(context, {
    'flow.json': workflow([{ id: 'a', stray: {} }], { plugins: ['./stray.mjs'] }),
    'stray.mjs': `
      let running = false;
      setInterval(() => { if (running) throw new Error('late\\n::error::x'); }, 10);
      const run = () => new Promise(() => { running = true; });
      export default { name: 'stray', steps: { stray: { run } } };`,
  });
  const { code, stderr } = await kubestep(run, { cwd });
  expect(code).toBe(1);
  expect(stderr).toMatch(/Error: late\n\\::error::x\n.*stray\.mjs.*the same command carries it on/s);
});

test.runIf(process.platform === 'linux')('output that a full disk refused is no success', async () => {
  const { code, stderr } = await start('sh', ['-c', '"$0" "$1" schema >/dev/full', process.execPath, cliPath]).done;
  expect(code).toBe(1);
  expect(stderr).toMatch(/^cannot write the output: ENOSPC/);
});

test('on GitHub the annotation is at the line of the step, and a secret is in no report', async (context) => {
  const lines = [
    'version: 1',
    'name: edges',
    'params:',
    '  token: {secret: true, env: TOKEN}',
    'steps:',
    '  - id: leak',
    '    exec:',
    '      env: {VALUE: "${{ params.token }}"}',
    '      script: echo "::stop-commands::$VALUE"; exit 3',
  ];
  const cwd = folder(context, { 'db/flow.yaml': lines.join('\n') });
  const env = { TOKEN: 'a<b&c"secret', GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: join(cwd, 'summary.md') };
  const reports = ['--report', 'junit=junit.xml', '--report', 'json=run.json'];
  const { code, output } = await kubestep(['run', 'db/flow.yaml', '--local', ...reports], { cwd, env });
  expect(code).toBe(1);
  expect(output).toContain('\n::error file=db/flow.yaml,line=6,title=leak failed::');
  expect(output).not.toMatch(/^\s*::stop-commands/m);
  for (const text of [
    output,
    ...['summary.md', 'junit.xml', 'run.json'].map((file) => readFileSync(join(cwd, file), 'utf8')),
  ]) {
    expect(text).toContain('stop-commands::***');
    expect(text).not.toContain('secret');
  }
});
