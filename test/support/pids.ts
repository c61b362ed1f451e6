import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

/** False for a zombie too, which nothing reaps in a container with no init. */
export function isRunning(pid) {
  if (!existsSync('/proc/self')) return /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`]).stdout);
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
