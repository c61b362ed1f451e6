import { expect, test } from 'vitest';
import { adviceOn, readCommandLine } from './command-line.ts';

const read = (line) => readCommandLine(line.split(' ').filter(Boolean));

test.each([
  ['run a.yaml', 'run', 'run a.yaml'],
  ['run wait', 'run', 'run wait'],
  ['-n run wait job/a', 'wait', 'wait -n run job/a'],
  ['--context=plan -nshop --kubeconfig init status a', 'status', 'status --context=plan -nshop --kubeconfig init a'],
  [
    '--as run --token=t --insecure-skip-tls-verify -v6 wait job/a',
    'wait',
    'wait --as run --token=t --insecure-skip-tls-verify -v6 job/a',
  ],
  ['help run', 'run', 'run --help'],
  ['help', undefined, '--help'],
  ['-n shop --help', undefined, '--help'],
  ['version', undefined, '--version'],
])('"%s" chooses %s', (line, command, words) => {
  expect(read(line)).toEqual({ command, words: words.split(' ') });
});

test.each([
  ['rnu run', 'unknown command "rnu". Did you mean "run"?'],
  ['help valdiate', 'Did you mean "validate"?'],
  ['apply -f a.yaml', 'Did you mean "run"?'],
  ['lint a.yaml', 'Did you mean "validate"?'],
  ['constructor', 'unknown command "constructor".'],
  ['orders.yaml', 'Did you mean "kubestep run orders.yaml"?'],
  ['--namspace=shop run', 'Did you mean "--namespace"?'],
  ['--set=password=hunter2 run', '"--set" cannot come before the command.'],
  ['-v', '-v needs a value. Did you mean "--version"?'],
  ['--context', '--context needs a value.'],
])('"%s" is refused', (line, message) => {
  expect(() => read(line)).toThrow(
    expect.objectContaining({ code: 'invalid', message: expect.stringContaining(message) }),
  );
});

test.each([
  ['run a.yaml --dry-run=server', "unknown option '--dry-run=server'", /kubestep plan/],
  ['run -f a.yaml', "unknown option '-f'", /needs no flag/],
  ['run a.yaml --set image v2', "too many arguments for 'run'.", /name=value/],
  ['run a.yaml b.yaml --set image=v2', "too many arguments for 'run'.", /^$/],
  ['watch -f a.yaml', "unknown option '-f'", /^$/],
])('the advice on "%s" fits', (line, complaint, advice) => {
  const { command, words } = read(line);
  expect(adviceOn(complaint, command, words)).toMatch(advice);
});
