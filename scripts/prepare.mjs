// npm runs this for `npm pack` and for an install from a git URL. pnpm runs it after its own install.
import { install } from './install.mjs';
import { runNode } from './run.mjs';

if (!process.env.npm_config_user_agent?.startsWith('pnpm/')) {
  await install();
  await runNode('scripts/build.mjs', ['--package']);
}
