// Reads Git's own files, since a CI job often has a checkout and no git program, or one that distrusts its owner.
import { execFile } from 'node:child_process';
import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';

const mostLinks = 5;
const gitMilliseconds = 10_000;

/** The commit that is checked out in the repository around a folder, if there is one. */
export async function gitCommit(directory: string): Promise<string | undefined> {
  const repository = await findRepository(await realpath(directory).catch(() => directory));
  if (repository === undefined) return undefined;
  // A worktree has its own HEAD, and shares the branches.
  const shared = resolve(repository, (await textOf(join(repository, 'commondir'))) ?? '.');
  const hasTable = await stat(join(shared, 'reftable')).then(Boolean, () => false);
  let value = hasTable ? await askGit(repository) : await textOf(join(repository, 'HEAD'));
  for (let links = 0; value?.startsWith('ref: ') && links < mostLinks; links++) {
    value = await readRef(shared, value.slice('ref: '.length));
  }
  return /^([\da-f]{40}|[\da-f]{64})$/.test(value ?? '') ? value : undefined;
}

async function findRepository(folder: string): Promise<string | undefined> {
  const link = /^gitdir: (.+)$/.exec((await textOf(join(folder, '.git'))) ?? '')?.[1];
  const repository = resolve(folder, link ?? '.git');
  if ((await textOf(join(repository, 'HEAD'))) !== undefined) return repository;
  return link !== undefined || dirname(folder) === folder ? undefined : findRepository(dirname(folder));
}

async function readRef(shared: string, name: string): Promise<string | undefined> {
  const loose = await textOf(join(shared, name));
  if (loose !== undefined) return loose;
  const packed = (await textOf(join(shared, 'packed-refs')))?.split('\n');
  return packed?.find((line) => line.endsWith(` ${name}`))?.split(' ')[0];
}

/** For references in Git's binary format. */
function askGit(repository: string): Promise<string | undefined> {
  const words = ['--git-dir', repository, 'rev-parse', '--verify', '--quiet', 'HEAD'];
  return promisify(execFile)('git', words, { timeout: gitMilliseconds, killSignal: 'SIGKILL' }).then(
    ({ stdout }) => stdout.trim(),
    () => undefined,
  );
}

async function textOf(path: string): Promise<string | undefined> {
  try {
    // Opening a named pipe would wait for a writer.
    return (await stat(path)).isFile() ? (await readFile(path, 'utf8')).trim() : undefined;
  } catch {
    return undefined;
  }
}
