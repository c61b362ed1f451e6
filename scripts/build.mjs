// Builds the CLI and the library. With --package, also what else is shipped: types, schema and licence notices.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { root } from './run.mjs';

process.chdir(root);
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

/** client-node's index reaches every generated API class. Marking them pure lets the unused ones go. */
const pureClient = {
  name: 'pure-client-node',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.|^@kubernetes\/client-node/ }, async ({ path, pluginData, ...options }) => {
      if (pluginData || !`${path} ${options.importer}`.includes('client-node')) return undefined;
      const { kind, importer, resolveDir } = options;
      return { ...(await bundler.resolve(path, { kind, importer, resolveDir, pluginData: true })), sideEffects: false };
    });
  },
};

const common = {
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // rxjs offers Node only its CommonJS build, from which nothing can be dropped.
  alias: { rxjs: './node_modules/rxjs/dist/esm/index.js' },
  define: { KUBESTEP_VERSION: JSON.stringify(version) },
  // Bundled CommonJS libraries call require() for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  plugins: [pureClient],
  metafile: true,
  logLevel: 'warning',
};

rmSync('dist', { recursive: true, force: true });
const hasLibrary = existsSync('src/index.ts');
const bundles = await Promise.all([
  build({ ...common, entryPoints: { kubestep: 'packages/cli/src/main.ts' }, outdir: 'dist/cli' }),
  ...(hasLibrary
    ? [build({ ...common, entryPoints: ['src/index.ts'], outdir: 'dist/library', alias: {}, external: ['rxjs'] })]
    : []),
]);
// With this the folder runs wherever it is copied, as it is into the image.
writeFileSync('dist/cli/package.json', '{"type": "module"}\n');

if (process.argv.includes('--package') && hasLibrary) {
  const [{ buildTypes }, { noticesFor }] = await Promise.all([import('./types.mjs'), import('./notices.mjs')]);
  buildTypes('dist/library/index.d.ts');
  writeFileSync('dist/workflow.schema.json', execFileSync(process.execPath, ['dist/cli/kubestep.js', 'schema']));
  writeFileSync('dist/THIRD-PARTY-NOTICES.txt', noticesFor(bundles.map((bundle) => bundle.metafile)));
}
