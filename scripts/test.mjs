import { install } from './install.mjs';
import { runNode } from './run.mjs';

await install();
await runNode('scripts/build.mjs', ['--package']);
await runNode('node_modules/@biomejs/biome/bin/biome', ['check', '--error-on-warnings', '.']);
await runNode('node_modules/typescript/bin/tsc', ['-p', '.']);
await runNode('node_modules/vitest/vitest.mjs', ['run', ...process.argv.slice(2)]);
