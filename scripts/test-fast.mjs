import { install } from './install.mjs';
import { runNode } from './run.mjs';

await install();
await runNode('scripts/build.mjs');
await runNode('node_modules/vitest/vitest.mjs', ['run', '--mode=fast', ...process.argv.slice(2)]);
