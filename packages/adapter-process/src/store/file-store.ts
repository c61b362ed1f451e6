import { join } from 'node:path';
import { KubestepError, messageOf, shellWord } from '@kubestep/base';
import type { RecordName, Store } from '@kubestep/workflow';
import { distinctUntilChanged, exhaustMap, timer } from 'rxjs';
import { RecordFolder } from './record-folder.ts';
import { folderName, forgetName, listRecords, removeRecord, saveName } from './record-names.ts';
import { adviceOn, closeToOthers, makeStateFolder } from './state-folder.ts';

// File events are not delivered on every file system, and one look costs a single listing.
const pollInterval = 100;

/** Records as folders under `root`, which is made by the first write. */
export function fileStore(root: string, namespace: string): Store {
  const folderOf = (name: RecordName): RecordFolder => new RecordFolder(join(root, folderName(namespace, name)));
  let closed: Promise<void> | undefined;

  const use = async <T>(
    verb: string,
    name: RecordName,
    signal: AbortSignal,
    action: (folder: RecordFolder) => Promise<T>,
  ): Promise<T> => {
    signal.throwIfAborted();
    const folder = folderOf(name);
    try {
      return await action(folder);
    } catch (cause) {
      const hint = await adviceOn(cause as NodeJS.ErrnoException, root);
      const message = `cannot ${verb} the record ${folder.path}: ${messageOf(cause)}`;
      throw new KubestepError('cluster', message, { details: [hint], cause });
    }
  };

  return {
    namespace,
    read: (name, signal) => use('read', name, signal, (folder) => folder.read()),
    write: (name, text, version, signal) =>
      use('write', name, signal, async (folder) => {
        if (version === undefined) await makeStateFolder(root);
        closed ??= closeToOthers(root);
        await closed;
        if (version !== undefined) return folder.replace(text, version);
        await saveName(root, namespace, name);
        return folder.create(text);
      }),
    remove: (name, version, signal) =>
      use('remove', name, signal, async (folder) => {
        if (version === undefined) return removeRecord(folder);
        if (await folder.remove(version)) await forgetName(folder);
      }),
    list: (query, signal) => listRecords(root, namespace, query, signal),
    changes(name) {
      const folder = folderOf(name);
      // A failure counts as a change, so that the reader's own read reports it.
      const look = (): Promise<unknown> => folder.version().catch(messageOf);
      return timer(0, pollInterval).pipe(exhaustMap(look), distinctUntilChanged());
    },
    locate: (name) => ({ place: folderOf(name).path, removal: `rm -r ${shellWord(folderOf(name).path)}` }),
  };
}
