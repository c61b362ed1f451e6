import { from, lastValueFrom, mergeMap, toArray } from 'rxjs';
import { describe, expect, test } from 'vitest';
import { testCluster } from '../support/cluster.ts';
import { startRelay } from '../support/relay.ts';
import { note, resultOf, witnessed } from '../support/witness.ts';

const isWrite = ({ method, query }) => method !== 'GET' && !query.dryRun;

/** Such as `PUT run` or `PATCH jobs`. */
function sortOf({ method, path, body }) {
  return `${method} ${/"kubestep\/record":"(\w+)"/.exec(body)?.[1] ?? path.split('/namespaces/')[1].split('/')[1]}`;
}

// This file starts about a hundred pods, and each costs less with no network and no token of its own.
const jobSpec = { template: { spec: { hostNetwork: true, automountServiceAccountToken: false } } };

async function setUp(context) {
  const box = await witnessed(context);
  const env = { CASE: '${{ run.name }}' };
  const file = box.workflow({
    steps: [
      { id: 'first', job: { jobSpec, env, script: `${note('$CASE first')}; echo n=7 > "$KUBESTEP_OUTPUT"` } },
      {
        id: 'second',
        once: true,
        job: { jobSpec, env: { ...env, N: '${{ steps.first.outputs.n }}' }, script: note('$CASE second $N') },
      },
    ],
  });
  const start = (name, kubeconfig = testCluster.kubeconfig) =>
    box.start(['run', file, '--name', name, '--run-id', 'r', '--output', 'json'], { env: { KUBECONFIG: kubeconfig } });
  const expectRanOnce = (name, ended) => {
    expect(ended.code, `${name}: ${ended.output}`).toBe(0);
    expect(box.lines().filter((line) => line.startsWith(`${name} `))).toEqual([`${name} first`, `${name} second 7`]);
    expect(resultOf(ended).steps.map(({ attempts }) => attempts)).toEqual([1, 1]);
  };
  return { box, start, expectRanOnce };
}

describe.skipIf(!testCluster.own)('a short run with a --run-id', () => {
  test('killed before and after each of its writes, and run again, runs each step exactly once', {
    timeout: 900_000,
  }, async (context) => {
    const { box, start, expectRanOnce } = await setUp(context);
    const reference = await startRelay(context);
    expectRanOnce('whole', await start('whole', reference.kubeconfig).done);
    const sorts = reference.requests.filter(isWrite).map(sortOf);
    const moments = sorts.flatMap((sort, at) => {
      const nth = sorts.slice(0, at).filter((earlier) => earlier === sort).length;
      return ['before', 'after'].map((when) => ({ when, sort, nth }));
    });

    const stage = async ({ when, sort, nth }) => {
      const name = `${when}-${sort.replace(' ', '-')}-${nth}`;
      const relay = await startRelay(context);
      const victim = start(name, relay.kubeconfig);
      let seen = 0;
      relay[when](async (request) => {
        if (!isWrite(request) || sortOf(request) !== sort || seen++ !== nth) return undefined;
        victim.child.kill('SIGKILL');
        await victim.done;
        return 'cut';
      });
      const { signal } = await victim.done;
      expectRanOnce(name, await start(name).done);
      return signal === 'SIGKILL' ? [] : [sort];
    };
    const unreached = await lastValueFrom(from(moments).pipe(mergeMap(stage, 6), toArray()));
    // A slow run renews its lock more often, and splits its journal into more writes, than a quick one.
    expect(unreached.flat().filter((sort) => !['PUT lock', 'PUT run'].includes(sort))).toEqual([]);
    expect(new Set(sorts)).toEqual(
      new Set([
        'POST lock',
        'PUT lock',
        'POST run',
        'PUT run',
        'POST history',
        'PUT history',
        'POST once',
        'PUT once',
        'POST jobs',
        'PATCH jobs',
      ]),
    );
    expect((await box.get('jobs')).items.filter(({ spec }) => spec.suspend || !spec.ttlSecondsAfterFinished)).toEqual(
      [],
    );
  });

  test('with the first reply to every write lost, runs each step exactly once', async (context) => {
    const { start, expectRanOnce } = await setUp(context);
    const relay = await startRelay(context);
    const answered = new Set();
    relay.after((request) => {
      const write = `${request.path} ${request.body}`;
      // The lock is renewed with a new time on each try, so some of its replies must get through.
      const spared =
        !isWrite(request) || answered.has(write) || (sortOf(request) === 'PUT lock' && answered.size % 2 === 0);
      answered.add(write);
      return spared ? undefined : 'cut';
    });
    expectRanOnce('lossy', await start('lossy', relay.kubeconfig).done);
    expect(relay.requests.filter(({ status }) => status === 409).length).toBeGreaterThan(8);
  });

  test('given to five runners at once, runs each step once, and all exit 0', async (context) => {
    const { start, expectRanOnce } = await setUp(context);
    for (const ended of await Promise.all([1, 2, 3, 4, 5].map(() => start('five').done))) expectRanOnce('five', ended);
  });
});
