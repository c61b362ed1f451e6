import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/**
 * Runs a Node script, and exits with it if it fails or a signal comes. Its stderr is a pipe, so this also waits
 * for what the script left to clean up behind it, such as a cluster that is being stopped.
 */
export async function runNode(script, args = [], env = process.env) {
  const child = spawn(process.execPath, [script, ...args], { cwd: root, env, stdio: ['inherit', 'inherit', 'pipe'] });
  child.stderr.pipe(process.stderr);
  let interruption;
  const passOn = (signal) => {
    interruption = signal;
    child.kill(signal);
  };
  for (const signal of signals) process.on(signal, passOn);
  const [code, killedBy] = await new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (...ending) => resolve(ending));
  });
  for (const signal of signals) process.off(signal, passOn);
  const signal = interruption ?? killedBy;
  if (signal || code !== 0) process.exit(signal ? 128 + constants.signals[signal] : code);
}
