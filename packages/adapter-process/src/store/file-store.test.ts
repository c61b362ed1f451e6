import { chmodSync, existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { folder } from '../../../../test/support/folder.ts';
import { start } from '../../../../test/support/process.ts';
import { storeContract } from '../../../../test/support/store-contract.ts';
import { fileStore } from './file-store.ts';
import { adviceOn } from './state-folder.ts';

const signal = new AbortController().signal;
const name = { kind: 'run', group: 'orders' };

storeContract((context) => {
  const root = join(folder(context), 'state');
  return () => fileStore(root, 'default');
});

test('reading makes no folder, and namespaces stay apart', async (context) => {
  const root = join(folder(context), 'state');
  expect(await fileStore(root, 'a').read(name, signal)).toBeUndefined();
  expect(existsSync(root)).toBe(false);
  await fileStore(root, 'a').write(name, 'text', undefined, signal);
  expect(await fileStore(root, 'b').read(name, signal)).toBeUndefined();
});

test('a damaged record is refused, and is not to be removed', async (context) => {
  const store = fileStore(folder(context), 'default');
  const version = await store.write(name, 'text', undefined, signal);
  const { place } = store.locate(name);
  rmSync(join(place, `${version}.json`));
  await expect(store.read(name, signal)).rejects.toMatchObject({
    message: expect.stringContaining('it is damaged'),
    details: ['Restore that folder from a backup. It says what was done, so keep it until then.'],
  });
});

test('a state folder that cannot be made is named', async (context) => {
  const file = join(folder(context), 'file');
  writeFileSync(file, '');
  await expect(fileStore(join(file, 'state'), 'default').write(name, '', undefined, signal)).rejects.toMatchObject({
    details: [expect.stringContaining('KUBESTEP_STATE_DIR')],
  });
});

test.for([
  ['ENOSPC', /^Free some space/],
  ['EDQUOT', /^Free some space/],
  ['EACCES', /^Run as the owner of .* another folder needs a copy of all of them/],
  ['EROFS', /^Run as the owner of .* another folder needs a copy of all of them/],
  ['EMFILE', /^Mend that.* another folder needs a copy of all of them/],
])('after %s, the advice keeps the records', async ([code, advice], context) => {
  const root = folder(context);
  await fileStore(root, 'default').write(name, 'text', undefined, signal);
  expect(await adviceOn({ code }, root)).toMatch(advice);
});

const pathsIn = (root) => ['', ...readdirSync(root, { recursive: true })];
const openToOthers = (root) => pathsIn(root).filter((path) => statSync(join(root, path)).mode & 0o077);

test('records are private, and so become those that an older version left open', async (context) => {
  const root = join(folder(context), 'state');
  const write = (group) => fileStore(root, 'default').write({ kind: 'run', group }, 'text', undefined, signal);
  const openAll = () => {
    for (const path of pathsIn(root)) chmodSync(join(root, path), 0o755);
  };
  await write('a');
  const fresh = openToOthers(root);
  openAll();
  await write('b');
  const older = openToOthers(root);
  writeFileSync(join(root, 'notes'), '');
  openAll();
  await write('c');
  expect({ fresh, older, shared: openToOthers(root).sort() }).toEqual({
    fresh: [],
    older: [],
    shared: ['', '.gitignore', 'notes'],
  });
});

test('creators and removers that race leave a whole record or none', async (context) => {
  const store = fileStore(folder(context), 'default');
  const worker = async (id) => {
    for (let round = 0; round < 25; round++) {
      const version = await store.write(name, id, undefined, signal);
      if (version === undefined) continue;
      expect(await store.read(name, signal)).toEqual({ text: id, version });
      await store.remove(name, version, signal);
    }
  };
  await Promise.all(['a', 'b', 'c', 'd'].map(worker));
  expect(await store.read(name, signal)).toBeUndefined();
});

test('processes that race and are killed never win the same write or tear a record', async (context) => {
  const root = folder(context);
  const counter = join(folder(context), 'counter.mjs');
  const contents = `import { writeSync } from 'node:fs';
    import { fileStore } from './file-store.ts';
    const [store, name, signal] = [fileStore(process.argv[2], 'default'), ${JSON.stringify(name)}, AbortSignal.any([])];
    for (;;) {
      const record = await store.read(name, signal);
      const count = record ? JSON.parse(record.text).count + 1 : 1;
      const text = JSON.stringify({ count, filler: 'x'.repeat(50000) });
      if (await store.write(name, text, record?.version, signal)) writeSync(1, count + '\\n');
    }`;
  const resolveDir = fileURLToPath(new URL('.', import.meta.url));
  await build({
    stdin: { contents, resolveDir },
    outfile: counter,
    bundle: true,
    format: 'esm',
    platform: 'node',
    banner: { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" },
  });

  const won = [];
  const racer = async (wins) => {
    const { child, printed, done } = start(process.execPath, [counter, root]);
    await printed(new RegExp(`(\\d+\\n){${wins}}`));
    child.kill('SIGKILL');
    const { stdout, stderr } = await done;
    expect(stderr).toBe('');
    won.push(...stdout.split('\n').filter(Boolean).map(Number));
  };
  for (let round = 0; round < 2; round++) await Promise.all([3, 8, 15].map(racer));

  const store = fileStore(root, 'default');
  const { text, version } = await store.read(name, signal);
  expect(new Set(won).size).toBe(won.length);
  // A killed racer may have won once more than it printed.
  expect(JSON.parse(text).count - won.length).toBeOneOf([0, 1, 2, 3, 4, 5, 6]);
  const next = await store.write(name, '', await store.write(name, '', version, signal), signal);
  expect(readdirSync(store.locate(name).place).filter((file) => file.startsWith(next.slice(0, 16)))).toEqual([
    `${next}.json`,
  ]);
});
