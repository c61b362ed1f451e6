import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import type { ShippedFile } from '@kubestep/workflow';

const tidy = (path: string): string => posix.resolve('/', path);
const contains = (folder: string, path: string): boolean => path === folder || path.startsWith(`${folder}/`);

export const isWithin = (folder: string, path: string): boolean => contains(tidy(folder), tidy(path));

/** A process cannot be given its own `/sql`, so shipped files go under a private root, and their paths follow them. */
export class PodPaths {
  readonly #root: string;
  readonly #mounts: string[];

  constructor(root: string, mounts: readonly string[]) {
    this.#root = root;
    this.#mounts = mounts.map(tidy);
  }

  async write(mount: string, files: readonly ShippedFile[]): Promise<void> {
    const target = join(this.#root, tidy(mount));
    if (files.length === 0) await mkdir(target, { recursive: true });
    for (const { path, content, executable } of files) {
      await mkdir(dirname(join(target, path)), { recursive: true });
      await writeFile(join(target, path), content, { mode: executable ? 0o755 : 0o644 });
    }
  }

  /** Replaces each path that starts with a mount. One in the middle of another path or of a URL stays. */
  rewrite(text: string): string {
    if (this.#mounts.length === 0) return text;
    const mounts = this.#mounts.map((mount) => mount.replace(/[^\w/]/g, '\\$&')).join('|');
    const atPathStart = String.raw`(?:(?<=file://)|(?<![\w./~*})\]-]|[\w})]["']))`;
    return text.replace(new RegExp(`${atPathStart}(?:${mounts})(?![\\w.-])`, 'g'), (mount) => this.#root + mount);
  }

  /** Where a folder of the pod is here, if it holds shipped files or lies among them. */
  folder(path: string): string | undefined {
    const folder = tidy(path);
    const shipped =
      path.startsWith('/') && this.#mounts.some((mount) => contains(folder, mount) || contains(mount, folder));
    return shipped ? join(this.#root, folder) : undefined;
  }
}
