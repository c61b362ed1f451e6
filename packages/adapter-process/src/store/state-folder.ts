// The folder that holds the records. They hold params, outputs and log lines, so only their owner may read them.
import { chmod, lstat, mkdir, readdir, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ownerOnly, syncFolder } from './record-folder.ts';
import { isRecordEntry } from './record-names.ts';

const ofOthers = 0o077;
const sticky = 0o1000;

export async function makeStateFolder(root: string): Promise<void> {
  await mkdir(dirname(root), { recursive: true });
  if ((await mkdir(root, { recursive: true, mode: ownerOnly.folder })) === undefined) return;
  await writeFile(join(root, '.gitignore'), '*\n', { mode: ownerOnly.file });
  await syncFolder(dirname(root));
}

/** For what an older version left open. A folder that also serves something else, as /tmp does, keeps its own mode. */
export async function closeToOthers(root: string): Promise<void> {
  const { mode = 0 } = (await stat(root).catch(passOver)) ?? {};
  if ((mode & ofOthers) === 0) return;
  const entries = (await readdir(root).catch(passOver)) ?? [];
  const isOnlyOurs = (mode & sticky) === 0 && entries.every((entry) => isRecordEntry(entry) || entry === '.gitignore');
  for (const entry of isOnlyOurs ? entries : entries.filter(isRecordEntry)) await closeTree(join(root, entry));
  if (isOnlyOurs) await chmod(root, mode & ownerOnly.folder).catch(passOver);
}

async function closeTree(path: string): Promise<void> {
  const stats = await lstat(path).catch(passOver);
  if (!stats || stats.isSymbolicLink() || (stats.mode & ofOthers) === 0) return;
  for (const entry of (stats.isDirectory() && (await readdir(path).catch(passOver))) || []) {
    await closeTree(join(path, entry));
  }
  await chmod(path, stats.mode & ownerOnly.folder).catch(passOver);
}

/** It has just been removed, is another user's, or is on a file system with no modes. */
const passOver = (): undefined => undefined;

/** The next move after a failure to use a record. Another folder, or none, would forget what has been done. */
export async function adviceOn({ code }: NodeJS.ErrnoException, root: string): Promise<string> {
  if (code === undefined) return 'Restore that folder from a backup. It says what was done, so keep it until then.';
  if (code === 'ENOSPC' || code === 'EDQUOT') return 'Free some space on that disk, and give the command again.';
  const mayHoldRecords = await readdir(root).then(
    (entries) => entries.some(isRecordEntry),
    (error: NodeJS.ErrnoException) => error.code !== 'ENOENT' && error.code !== 'ENOTDIR',
  );
  if (!mayHoldRecords) return 'No run is stored there yet. Set KUBESTEP_STATE_DIR to a folder that you can write to.';
  const move = ['EACCES', 'EPERM', 'EROFS'].includes(code)
    ? `Run as the owner of ${root}, or make it yours and writable.`
    : 'Mend that, and give the command again.';
  return `${move} Its records say what was done, so another folder needs a copy of all of them.`;
}
