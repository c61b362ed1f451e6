// Large runs of steps that do nothing: the engine and its store, with no pods.
import { expect, test } from 'vitest';
import { kubectl } from '../support/cluster.ts';
import { folder } from '../support/folder.ts';
import { distantKubeconfig } from './distant.ts';
import { cli, inNamespace, measure, workflow } from './lab.ts';
import { inTurns, mib, row, time } from './table.ts';

const nothing = {};
const plugin = `export default { name: "nothing", steps: { nothing: { async run({ fails }, { round = 0 }) {
  if (fails) throw new Error("as asked");
  return { round };
} } } };`;
const items = (count) => `\${{ range(${count}) }}`;
const kib = (bytes) => `${Math.round(bytes / 1024)} KiB`;

function fileOf(context, step, after = [], params = {}) {
  const text = workflow([{ id: 'all', ...step }, ...after], { plugins: ['./nothing.mjs'], params });
  return `${folder(context, { 'nothing.mjs': plugin, 'w.json': text })}/w.json`;
}

/** Adds what the run leaves in the store to its measurements. */
const run = (file, options) =>
  inNamespace(async (namespace) => {
    const taken = await measure(cli('run', file, '-n', namespace), options);
    const stored = await kubectl([
      '-n',
      namespace,
      'get',
      'configmaps',
      '-l',
      'kubestep/record',
      '-o',
      'jsonpath={.items[*].data.record}',
    ]);
    return { ...taken, bytes: stored.length };
  });

const compare = (context, stepFor, few, many, times) =>
  inTurns({ few: () => run(fileOf(context, stepFor(few))), many: () => run(fileOf(context, stepFor(many))) }, times);

test.for([
  ['3,000 items, all at once', (count) => ({ forEach: items(count), maxParallel: count, nothing })],
  [
    '3,000 items, 50 at a time, each with a `cleanup`',
    (count) => ({ forEach: items(count), maxParallel: 50, nothing, cleanup: { nothing } }),
  ],
])('%s', async ([title, stepFor], context) => {
  const { few, many } = await compare(context, stepFor, 300, 3000);
  row(`${title}: CPU time`, time(many.cpu), `300 items ${time(few.cpu)}`, many.cpu / few.cpu, 12);
});

const fleet = (count) => ({
  forEach: items(count),
  maxParallel: 50,
  waves: [1, '10%'],
  independent: true,
  steps: ['a', 'b', 'c', 'd', 'e'].map((id) => ({ id, nothing })),
});

test('a fleet', async (context) => {
  const { few, many } = await compare(context, fleet, 100, 1000);
  row(
    'A fleet of 1,000 items of 5 steps: CPU time',
    time(many.cpu),
    `100 items ${time(few.cpu)}`,
    many.cpu / few.cpu,
    12,
  );
  row('… peak memory', mib(many.mib), mib(few.mib), many.mib / few.mib, 12);
  row('… stored', kib(many.bytes), kib(few.bytes), many.bytes / few.bytes, 12);
  const far = await run(fileOf(context, fleet(1000)), { kubeconfig: await distantKubeconfig(context) });
  row('… time, 100 ms away', time(far.ms), `on loopback ${time(many.ms)}`);
});

test('a retry at the limit of tasks', async (context) => {
  const steps = Array.from({ length: 9 }, (_, number) => ({ id: `s${number}`, nothing }));
  const last = { id: 'last', nothing: { fails: '${{ params.fails }}' } };
  const params = { fails: { type: 'boolean' } };
  const file = fileOf(context, { forEach: items(9999), maxParallel: 200, steps }, [last], params);
  await measure(cli('run', file, '--local', '--set=fails=true'), { exit: 1 });
  const again = (verb) => measure(cli(verb, file, '--local', '--set=fails=false', '--retry-failed'));
  const [plan, retry] = [await again('plan'), await again('run')];
  row('A retry of 100,000 tasks: peak memory', mib(retry.mib), '', retry.mib, 850);
  row('… CPU time of its `plan`', time(plan.cpu), '', plan.cpu / 1000, 8.5);
});

test('old once keys', async (context) => {
  const file = fileOf(context, { forEach: items(20), maxParallel: 20, once: '${{ params.tag }}', nothing }, [], {
    tag: {},
  });
  await inNamespace(async (namespace) => {
    for (let number = 1; number <= 50; number++)
      await measure(cli('run', file, '-n', namespace, `--set=tag=v${number}`));
    const listed = await kubectl(['-n', namespace, 'get', 'configmaps', '-l', 'kubestep/record', '-o', 'json']);
    const { items: all } = JSON.parse(listed);
    const archive = all.filter(({ metadata }) => metadata.labels['kubestep/record'] === 'archive');
    const each = archive.reduce((sum, { data }) => sum + data.record.length, 0) / (47 * 20);
    row('20 tenants under `once`, after 50 releases: ConfigMaps', String(all.length), '');
    row('… bytes for an old key', String(Math.round(each)), '', each, 100);
  });
});

test('rounds', async (context) => {
  const rounds = (count) => ({ repeat: { until: `outputs.round == ${count}` }, nothing });
  const { few, many } = await compare(context, rounds, 1000, 10_000, 1);
  row('10,000 rounds: peak memory', mib(many.mib), `1,000 rounds ${mib(few.mib)}`, many.mib / few.mib, 2);
  row('… stored', kib(many.bytes), kib(few.bytes), many.bytes / few.bytes, 2);
  const far = await run(fileOf(context, rounds(200)), { kubeconfig: await distantKubeconfig(context) });
  row('… time for each of 200 rounds, 100 ms away', time(far.ms / 200), `on loopback ${time(many.ms / 10_000)}`);
});

test('reading a large run', async (context) => {
  const options = { kubeconfig: await distantKubeconfig(context) };
  await inNamespace(async (namespace) => {
    await measure(cli('run', fileOf(context, { forEach: items(10_000), maxParallel: 500, nothing }), '-n', namespace));
    const reading =
      (...args) =>
      () =>
        measure(cli(...args, '-n', namespace), options);
    const taken = await inTurns({
      status: reading('status', 'bench'),
      report: reading('status', 'bench', '-o', 'html'),
      history: reading('history', 'bench'),
      list: reading('list'),
    });
    expect(taken.status.samples[0].stdout).toContain('10000 of 10000 items done');
    row('`status` of a run of 10,000 items, 100 ms away', time(taken.status.ms), '', taken.status.ms / 1000, 3);
    for (const name of ['report', 'history', 'list'])
      row(name === 'report' ? '… as an HTML report' : `… \`${name}\``, time(taken[name].ms), '');
  });
  await inNamespace(async (namespace) => {
    const command = cli(
      'run',
      fileOf(context, { forEach: items(1000), maxParallel: 100, once: true, nothing }),
      '-n',
      namespace,
    );
    await measure(command);
    const again = await measure(command, options);
    expect(again.stdout).toMatch(/^- all was skipped/m);
    row('A run that finds 1,000 `once` records, 100 ms away', time(again.ms), '');
  });
});
