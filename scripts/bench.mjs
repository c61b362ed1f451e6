import { install } from './install.mjs';
import { runNode } from './run.mjs';

await install();
await runNode('scripts/build.mjs', []);
await runNode('node_modules/vitest/vitest.mjs', [
  'run',
  '--config',
  'test/bench/vitest.config.ts',
  ...process.argv.slice(2),
]);
