import { createHash } from 'node:crypto';
import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { control } from './cluster.ts';
import { cliPath } from './process.ts';
import { condaPackage, postgresPackage } from './programs.ts';

// Each gives the name of an image once the test cluster has it. The cluster builds an image only the first time.

async function load(name, paths) {
  await control('image', name, ...paths);
  return name;
}

/** Busybox, and the `node` that runs the tests. */
export const nodeImage = () => load('node:20', [realpathSync(process.execPath)]);

/** Busybox, and PostgreSQL's server and clients. The server has no entrypoint, and runs as user 65534. */
export function postgresImage() {
  const programs = ['postgres', 'initdb', 'psql', 'pg_dump', 'pg_restore', 'pg_isready'].map((name) => `bin/${name}`);
  const paths = [...programs, 'lib/plpgsql.so', 'lib/dict_snowball.so', 'share'];
  const prefix = condaPackage(postgresPackage);
  return load(
    'postgres:15',
    paths.map((path) => `${prefix}/${path}`),
  );
}

/** The built CLI on Node, laid out as the Dockerfile does it. The tag changes with the build. */
export function kubestepImage() {
  const bundle = readFileSync(join(dirname(cliPath), 'main.js'));
  const tag = createHash('sha256').update(cliPath).update(bundle).digest('hex').slice(0, 12);
  return load(`kubestep:${tag}`, [realpathSync(process.execPath), dirname(cliPath), cliPath]);
}
