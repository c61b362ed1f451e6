import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { noExtraCertificates, root, start } from './process.ts';

export const releasedFixtures = `${root}test/fixtures/release-0.1.0`;

/** The folder of the package of a release. It lies in the checkout, where its library finds rxjs. */
export function releasedPackage(version = '0.1.0') {
  const path = `${root}.tools/kubestep-${version}`;
  if (existsSync(path)) return path;
  // Test files run side by side, so the folder gets its name only once it is whole.
  mkdirSync(`${root}.tools`, { recursive: true });
  const partial = mkdtempSync(`${path}-`);
  execFileSync('tar', [
    '-xzf',
    `${root}test/fixtures/release-${version}/kubestep-${version}.tgz`,
    '-C',
    partial,
    '--strip-components=1',
  ]);
  try {
    renameSync(partial, path);
  } catch (error) {
    if (!existsSync(path)) throw error;
    rmSync(partial, { recursive: true });
  }
  return path;
}

/** As `startKubestep` and `kubestep`, with the command of a release. In a sandbox, pass `{ released: true }` instead. */
export const startReleased = (args, { version, ...options } = {}) =>
  start(process.execPath, [`${releasedPackage(version)}/dist/cli/kubestep.js`, ...args], {
    ...options,
    env: { ...noExtraCertificates, ...options.env },
  });
export const released = (args, options) => startReleased(args, options).done;
