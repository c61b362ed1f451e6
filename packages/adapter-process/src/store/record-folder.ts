import { randomBytes } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm, rmdir, unlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { sleep } from '@kubestep/base';
import type { StoredText } from '@kubestep/workflow';

/** The record's life, which a removal ends; the count of writes in that life; and the writer. */
const versionPattern = /^([0-9a-f]{16})-(\d+)-[0-9a-f]{16}/;
const maxTries = 20;

export const ownerOnly = { folder: 0o700, file: 0o600 };

const random = (): string => randomBytes(8).toString('hex');

/** Gives undefined in place of an error with one of these codes. */
const unless =
  (...codes: string[]) =>
  (error: NodeJS.ErrnoException): undefined => {
    if (!codes.includes(error.code ?? '')) throw error;
  };

const succeeds = (action: Promise<unknown>, ...codes: string[]): Promise<boolean> =>
  action.then(() => true, unless(...codes)).then(Boolean);

/**
 * One record. Each text is a file named for its version, and `head/` holds one empty file named for the current one.
 * A write commits by renaming that file, which fails if another writer renamed it first. So there is no lock for a
 * killed or frozen process to leave behind.
 */
export class RecordFolder {
  readonly path: string;
  readonly #head: string;

  constructor(path: string) {
    this.path = path;
    this.#head = join(path, 'head');
  }

  async version(): Promise<string | undefined> {
    for (let tries = 0; tries < maxTries; tries++) {
      const names = await readdir(this.#head).catch(unless('ENOENT'));
      if (!names) return undefined;
      const versions = names.filter((name) => versionPattern.test(name));
      if (versions.length === 1) return versions[0];
      // A listing during a rename may show both names or neither. Only an empty folder can be removed.
      if (names.length === 0 && (await succeeds(rmdir(this.#head), 'ENOTEMPTY', 'EEXIST', 'ENOENT'))) return undefined;
      await sleep(tries);
    }
    throw new Error('it is damaged: its "head" folder does not name one version');
  }

  async read(): Promise<StoredText | undefined> {
    let missing: string | undefined;
    for (let version = await this.version(); version !== undefined; version = await this.version()) {
      if (version === missing) throw new Error(`it is damaged: ${version}.json is missing`);
      const text = await readFile(this.#textFile(version), 'utf8').catch(unless('ENOENT'));
      if (text !== undefined) return { text, version };
      missing = version;
    }
    return undefined;
  }

  async create(text: string): Promise<string | undefined> {
    const version = `${random()}-1-${random()}`;
    const head = join(this.path, `${version}.head`);
    // A removal of the record takes its folder away whenever that is empty.
    for (let tries = 0; tries < maxTries; tries++)
      if (await succeeds(mkdir(head, { recursive: true, mode: ownerOnly.folder }), 'ENOENT')) break;
    await writeDurably(join(head, version), '');
    await Promise.all([writeDurably(this.#textFile(version), text), syncFolder(dirname(this.path))]);
    // A folder can be renamed only over one that is absent or empty.
    if (!(await succeeds(rename(head, this.#head), 'ENOTEMPTY', 'EEXIST'))) {
      await Promise.all([rm(head, { recursive: true, force: true }), rm(this.#textFile(version), { force: true })]);
      return undefined;
    }
    await syncFolder(this.path);
    return version;
  }

  async replace(text: string, previous: string): Promise<string | undefined> {
    const [, life, count] = versionPattern.exec(previous) ?? [];
    if (life === undefined) return undefined;
    const version = `${life}-${Number(count) + 1}-${random()}`;
    const commit = async (): Promise<void> => {
      await writeDurably(this.#textFile(version), text);
      await rename(join(this.#head, previous), join(this.#head, version));
    };
    if (!(await succeeds(commit(), 'ENOENT'))) {
      await rm(this.#textFile(version), { force: true });
      return undefined;
    }
    await syncFolder(this.#head);
    await this.#sweep(life, Number(count));
    return version;
  }

  /** False if the record is not at that version. */
  async remove(version: string): Promise<boolean> {
    const life = versionPattern.exec(version)?.[1];
    if (life === undefined || !(await succeeds(unlink(join(this.#head, version)), 'ENOENT'))) return false;
    await syncFolder(this.#head);
    await this.#sweep(life, Number.POSITIVE_INFINITY);
    for (const folder of [this.#head, this.path]) await rmdir(folder).catch(unless('ENOTEMPTY', 'EEXIST', 'ENOENT'));
    return true;
  }

  /** Removes the texts that can never be current again, those of killed writers included. */
  async #sweep(life: string, upTo: number): Promise<void> {
    for (const name of (await readdir(this.path).catch(unless('ENOENT'))) ?? []) {
      const [, itsLife, count] = versionPattern.exec(name) ?? [];
      if (itsLife === life && Number(count) <= upTo) await rm(join(this.path, name), { force: true });
    }
  }

  #textFile(version: string): string {
    return join(this.path, `${version}.json`);
  }
}

async function writeDurably(path: string, text: string): Promise<void> {
  const file = await open(path, 'wx', ownerOnly.file);
  try {
    await file.writeFile(text);
    await file.sync();
  } finally {
    await file.close();
  }
  await syncFolder(dirname(path));
}

export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, 'r').catch(unless('ENOENT'));
  // Some network file systems cannot sync a folder.
  await folder
    ?.sync()
    .catch(unless('EINVAL', 'ENOTSUP'))
    .finally(() => folder.close());
}
