import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { folder } from '../support/folder.ts';
import { cli, inNamespace, measure, program, sendMany } from './lab.ts';
import { medians, mib, rounds, row, time } from './table.ts';

const objects = 10_000;

test('10,000 objects, then 10,000 changes', () =>
  inNamespace(async (namespace) => {
    const path = `/api/v1/namespaces/${namespace}/configmaps`;
    const data = Object.fromEntries(Array.from({ length: 8 }, (_, n) => [`setting-${n}`, 'value '.repeat(10)]));
    await sendMany(objects, (n) => ({
      method: 'POST',
      path,
      body: { metadata: { name: `map-${n}`, labels: { bench: 'yes' } }, data },
    }));

    /** Its program prints the objects that it has synced, and at the end the CPU time that it took after its imports. */
    const follower = (name) => {
      let synced;
      const read = async (stdout) => {
        const lines = [];
        for await (const line of createInterface({ input: stdout }))
          if (lines.push(Number(line)) === 1) synced(lines[0]);
        return lines[1];
      };
      const ready = new Promise((resolve) => {
        synced = resolve;
      });
      const done = measure(program(name, namespace, `${objects}`), { read }).then(({ stdout, ...figures }) => ({
        ...figures,
        work: stdout,
      }));
      return { ready: Promise.race([ready, done]), done };
    };
    const samples = [];
    for (let round = 0; round < rounds; round++) {
      // Both follow the very same changes.
      const pair = [follower('kubestep-watch'), follower('informer')];
      for (const { ready } of pair) expect(await ready).toBe(objects);
      const change = {
        method: 'PATCH',
        contentType: 'application/merge-patch+json',
        body: { data: { round: `${round}` } },
      };
      await sendMany(objects, (n) => ({ ...change, path: `${path}/map-${n}` }));
      samples.push(await Promise.all(pair.map(({ done }) => done)));
    }
    const [ours, peer] = [0, 1].map((side) => medians(samples.map((pair) => pair[side])));
    row(
      'Sync 10,000 objects, then 10,000 changes: CPU',
      time(ours.cpu),
      `client-node's informer ${time(peer.cpu)}`,
      ours.cpu / peer.cpu,
      0.5,
    );
    row('… without loading the library', time(ours.work), time(peer.work), ours.work / peer.work);
    row('… peak memory', mib(ours.mib), mib(peer.mib), ours.mib / peer.mib, 1);
  }));

test('1 GB of logs into a slow reader', (context) =>
  inNamespace(async (namespace) => {
    const lines = 1_000_000;
    const job = { image: 'busybox:1.35', script: `(yes "$(printf '%0999d' 0)" || true) | head -n ${lines}` };
    const path = folder(context, {
      'logs.json': JSON.stringify({ version: 1, name: 'bench', steps: [{ id: 'a', job }] }),
    });
    const bytesPerMs = 10_000;
    const read = async (stdout) => {
      let bytes = 0;
      await sleep(20_000);
      const began = performance.now();
      for await (const chunk of stdout) {
        bytes += chunk.length;
        const early = bytes / bytesPerMs - (performance.now() - began);
        if (early > 5) await sleep(early);
      }
      return bytes;
    };
    const { stdout, mib: peak } = await measure(cli('run', `${path}/logs.json`, '-n', namespace), { read });
    expect(stdout).toBeGreaterThanOrEqual(lines * `a | ${'0'.repeat(999)}\n`.length);
    row(
      '1 GB of logs into a reader of 10 MB/s that starts 20 s late: peak memory, MiB',
      mib(peak),
      '',
      Math.ceil(peak),
      150,
    );
  }));
