import { realpathSync } from 'node:fs';
import { control } from './cluster.ts';
import { condaPackage, postgresPackage } from './programs.ts';

// Each gives the name of an image once the test cluster has it. The cluster builds an image only the first time.

async function load(name, paths) {
  await control('image', `docker.io/library/${name}`, ...paths);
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
