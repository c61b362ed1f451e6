// A record's folder is named by a hash, so a file beside it says which record it holds.

import { createHash } from 'node:crypto';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ListedRecord, RecordName, RecordQuery } from '@kubestep/workflow';
import { ownerOnly, RecordFolder } from './record-folder.ts';

type FullName = RecordName & { namespace: string };

const folderPattern = /^([\w-]*)\.(lock|history|run|segment|once|archive|requests|logs)\.[0-9a-f]{32}$/;

export const isRecordEntry = (entry: string): boolean => /\.[a-z]+\.[0-9a-f]{32}(\.name)?$/.test(entry);

const simplified = (group: string): string => group.replace(/[^A-Za-z0-9_-]+/g, '_').slice(0, 60);

/** Part of the stored format: a record is found again only by this name. */
export function folderName(namespace: string, { kind, group, key }: RecordName): string {
  const hash = createHash('sha256')
    .update(JSON.stringify([namespace, group, key]))
    .digest('hex');
  return `${simplified(group)}.${kind}.${hash.slice(0, 32)}`;
}

export function saveName(root: string, namespace: string, name: RecordName): Promise<void> {
  const path = join(root, `${folderName(namespace, name)}.name`);
  return writeFile(path, JSON.stringify({ ...name, namespace }), { mode: ownerOnly.file });
}

export const forgetName = ({ path }: RecordFolder): Promise<void> => rm(`${path}.name`, { force: true });

/** Removes it at whichever version it has. */
export async function removeRecord(folder: RecordFolder): Promise<void> {
  let current = await folder.version();
  while (current !== undefined && !(await folder.remove(current))) current = await folder.version();
  await forgetName(folder);
}

async function savedName(path: string): Promise<FullName | undefined> {
  try {
    const name = JSON.parse(await readFile(`${path}.name`, 'utf8'));
    return typeof name.group === 'string' && typeof name.namespace === 'string' ? name : undefined;
  } catch {
    return undefined;
  }
}

export async function listRecords(
  root: string,
  ownNamespace: string,
  query: RecordQuery,
  signal: AbortSignal,
): Promise<ListedRecord[]> {
  const entries = new Set(
    await readdir(root).catch((error: NodeJS.ErrnoException) => (error.code === 'ENOENT' ? [] : Promise.reject(error))),
  );
  const records: ListedRecord[] = [];
  for (const entry of entries) {
    signal.throwIfAborted();
    const [, prefix = '', kind] = (folderPattern.exec(entry) ?? []) as [string?, string?, RecordName['kind']?];
    if (!kind || kind !== (query.kind ?? kind) || prefix !== simplified(query.group ?? prefix)) continue;
    const folder = new RecordFolder(join(root, entry));
    const saved = await savedName(folder.path);
    const { namespace, ...name } = saved ?? { kind, group: query.group ?? prefix, namespace: ownNamespace };
    const isExact = folderName(namespace, name) === entry;
    // Version 0.1 saved no names. Its records are taken to be of the namespace that has their workflow's history.
    const hasHistory = entries.has(folderName(namespace, { kind: 'history', group: name.group }));
    if (!isExact && (!hasHistory || kind === 'history' || kind === 'lock')) continue;
    if (name.group !== (query.group ?? name.group) || (namespace !== ownNamespace && !query.allNamespaces)) continue;
    const stored = await folder.read().catch(() => ({ text: '', version: '' }));
    if (!stored) continue;
    const remove = async (): Promise<void> => {
      await rm(folder.path, { recursive: true, force: true });
      await forgetName(folder);
    };
    const place = folder.path;
    records.push({ ...stored, namespace, kind, name: isExact ? name : undefined, group: name.group, place, remove });
  }
  return records;
}
