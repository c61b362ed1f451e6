import { install } from './install.mjs';
import { runNode } from './run.mjs';

await install();
await runNode('scripts/build.mjs');
await runNode('dist/cli/kubestep.js', ['run', 'workflows/quickstart.yaml', '--local', ...process.argv.slice(2)]);
