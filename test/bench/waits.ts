import { expect, test } from 'vitest';
import { testCluster } from '../support/cluster.ts';
import { startRelay } from '../support/relay.ts';
import { cli, inNamespace, jobOf, measure, peakWatches, program, sendMany } from './lab.ts';
import { inTurns, mib, rounds, row, time } from './table.ts';

test('waits on finished Jobs', (context) =>
  inNamespace(async (namespace) => {
    await sendMany(130, (n) => ({
      method: 'POST',
      path: `/apis/batch/v1/namespaces/${namespace}/jobs`,
      body: jobOf(`job-${n}`),
    }));
    const words = (...target) => ['wait', '-n', namespace, '--for=condition=Complete', '--timeout=10m', ...target];
    await measure(cli(...words('jobs', '--all')));
    const both = (...target) => ({
      ours: () => measure(cli(...words(...target))),
      kubectl: () => measure([testCluster.kubectl, ...words(...target)]),
    });

    const all = await inTurns(both('jobs', '--all'));
    row(
      'Wait on 130 finished Jobs',
      time(all.ours.ms),
      `kubectl wait ${time(all.kubectl.ms)}`,
      all.ours.ms / all.kubectl.ms,
      0.02,
    );
    const relay = await startRelay(context);
    const { stdout } = await measure(cli(...words('jobs', '--all')), { kubeconfig: relay.kubeconfig });
    expect(stdout.match(/condition met/g)).toHaveLength(130);
    row('… requests', `${relay.requests.length}`, '', relay.requests.length, 5);

    const { ours, kubectl, node } = await inTurns(
      { ...both('job/job-0'), node: () => measure([process.execPath, '-e', '0']) },
      rounds * 10,
    );
    row(
      'Wait on one finished Job, whole process',
      time(ours.ms),
      `kubectl wait ${time(kubectl.ms)}, bare Node ${time(node.ms)}`,
      ours.ms / kubectl.ms,
      1.25,
    );
    row(
      '… peak memory, MiB',
      mib(ours.mib),
      `kubectl wait ${mib(kubectl.mib)}, bare Node ${mib(node.mib)}`,
      Math.ceil(ours.mib),
      75,
    );
  }));

test('1,000 waitFor calls', (context) =>
  inNamespace(async (namespace) => {
    const relay = await startRelay(context);
    const peak = peakWatches(relay);
    const waiting = measure(program('many-waits', namespace, '1000'), { kubeconfig: relay.kubeconfig });
    await relay.watching('configmaps');
    await sendMany(1000, (n) => ({
      method: 'POST',
      path: `/api/v1/namespaces/${namespace}/configmaps`,
      body: { metadata: { name: `map-${n}` } },
    }));
    expect((await waiting).stdout).toBe('1000\n');
    row('1,000 `waitFor` calls: most watches open at once', `${peak()}`, '', peak(), 3);
  }));
