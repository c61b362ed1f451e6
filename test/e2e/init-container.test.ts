import { cpSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { control, sandbox, testCluster } from '../support/cluster.ts';
import { folder } from '../support/folder.ts';
import { root } from '../support/process.ts';
import { account, job, podSpec } from '../support/watch-objects.ts';

test.skipIf(!testCluster.own)(
  'k8s-wait-for gates a pod as its init container, with the documented Role',
  async (context) => {
    const { create, kubectl, start, get } = await sandbox(context);
    const { rules } = parse(
      /```yaml\n([^`]*kind: Role[^`]*)```/.exec(readFileSync(`${root}docs/waiting.md`, 'utf8'))[1],
    );
    const image = 'test.invalid/gate:1';
    const cli = folder(context);
    cpSync(`${root}dist/cli`, cli, { recursive: true });
    await control('image', image, process.execPath, cli);
    const gate = {
      name: 'gate',
      image,
      command: [process.execPath, `${cli}/kubestep.js`, 'k8s-wait-for', 'job', 'migrate'],
    };
    const spec = podSpec('echo app started', { serviceAccountName: 'gate', initContainers: [gate] });
    await create(...account('gate', rules), job('migrate', 'true', { spec: { suspend: true } }));
    await create({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'app' }, spec });

    const wait = start(['wait', 'pod/app', '--for=succeeded', '--logs', '--timeout=3m']);
    await wait.printed(/\[app\/gate\] waiting: Job \S+migrate is suspended/);
    expect((await get('pod/app')).status.phase).toBe('Pending');
    await kubectl(['patch', 'job', 'migrate', '-p', '{"spec":{"suspend":false}}']);
    const { code, stdout } = await wait.done;
    expect(stdout).toMatch(/job migrate is ready\.\n\[app\/main\] app started\n/);
    expect(stdout).not.toContain('warning');
    expect(code).toBe(0);
  },
);
