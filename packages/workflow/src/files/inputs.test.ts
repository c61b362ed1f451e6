import { execFileSync } from 'node:child_process';
import { rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../../../../test/support/folder.ts';
import { prepare, prepareWithFiles, refusal, scopeOf } from '../../../../test/support/loading.ts';
import { limits } from '../index.ts';
import { gitCommit } from './git-commit.ts';

const step = (more = '') => `steps: [{id: a, exec: {script: ./deploy${more}}}]`;
const fingerprintOf = ({ steps }) => steps[0].body.fingerprint(scopeOf()).all;
const files = { 'chart/values.yaml': 'a\n', deploy: 'b', other: 'c' };

test.for([
  ['a file in a folder', { 'chart/values.yaml': 'x\n' }, true],
  ['a new file in a folder', { 'chart/new': '' }, true],
  ['a named file', { deploy: 'x' }, true],
  ['line ends', { 'chart/values.yaml': 'a\r\n' }, false],
  ['another file', { other: 'x' }, false],
])('inputs after a change to %s', async ([, more, changed], context) => {
  const text = step(', inputs: [./chart, deploy]');
  const before = await prepareWithFiles(context, text, files);
  const after = await prepareWithFiles(context, text, { ...files, ...more });
  expect({
    step: fingerprintOf(after) !== fingerprintOf(before),
    workflow: after.digest !== before.digest,
  }).toEqual({ step: changed, workflow: changed });
});

test('a step that names no input keeps the fingerprint that 0.2.0 stored', async () => {
  const fingerprints = [fingerprintOf(await prepare(step())), fingerprintOf(await prepare(step(', inputs: []')))];
  expect(fingerprints).toEqual(['b0237e7e497b6621734577bb10a6c666', 'b0237e7e497b6621734577bb10a6c666']);
});

test('an input may be larger than what can be shipped, up to its own limit', async (context) => {
  const directory = folder(context, files);
  const load = (size) => {
    truncateSync(join(directory, 'deploy'), size);
    return prepare(step(', inputs: [deploy]'), { directory });
  };
  expect((await load(limits.shippedBytes + 1)).referredFiles).toEqual([join(directory, 'deploy')]);
  expect(await refusal(load(limits.inputBytes + 1))).toContain("a workflow's inputs are at most 1024 MiB");
});

test.for([
  ['[absent]', 'cannot read absent: it does not exist'],
  ['chart', 'must be a list of files and folders'],
  ['["${{ run.id }}"]', 'a file path'],
])('inputs: %s is refused', async ([inputs, message], context) => {
  expect(await refusal(prepareWithFiles(context, step(`, inputs: ${inputs}`), files))).toContain(message);
});

function repository(context) {
  const directory = folder(context, files);
  const settings = ['-C', directory, '-c', 'user.name=t', '-c', 'user.email=t@test.invalid'];
  const git = (...words) => execFileSync('git', [...settings, ...words], { encoding: 'utf8', stdio: 'pipe' }).trim();
  const commit = () => {
    git('commit', '--allow-empty', '--no-gpg-sign', '-m', 'next');
    return git('rev-parse', 'HEAD');
  };
  git('init');
  return { directory, git, commit };
}

test('only a process that names no inputs has the commit', async (context) => {
  const { directory, commit } = repository(context);
  const head = commit();
  const text = `steps:
  - {id: unnamed, exec: {script: a}}
  - {id: none, exec: {script: a, inputs: []}}
  - {id: named, exec: {script: a, inputs: [deploy]}}
  - {id: byDefault, defaults: {exec: {inputs: []}}, steps: [{id: a, exec: {script: a}}]}
  - {id: other, any: {}}`;
  const { steps } = await prepare(text, { directory });
  expect(Object.fromEntries(steps.map((each) => [each.id, (each.steps?.[0] ?? each).body.commit]))).toEqual({
    unnamed: head,
  });
});

test('the commit is found however Git keeps it', async (context) => {
  const { directory, git, commit } = repository(context);
  const unborn = await gitCommit(directory);
  const first = commit();
  const tree = join(folder(context), 'tree');
  git('worktree', 'add', '-b', 'side', tree);
  const second = commit();
  const loose = await gitCommit(join(directory, 'chart'));
  git('pack-refs', '--all');
  const [packed, worktree] = [await gitCommit(directory), await gitCommit(tree)];
  git('checkout', '--detach', first);
  const detached = await gitCommit(directory);
  rmSync(join(directory, '.git/HEAD'));
  execFileSync('mkfifo', [join(directory, '.git/HEAD')]);
  expect({ unborn, loose, packed, worktree, detached, broken: await gitCommit(directory) }).toEqual({
    unborn: undefined,
    loose: second,
    packed: second,
    worktree: first,
    detached: first,
    broken: undefined,
  });
});
