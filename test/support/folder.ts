import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** A temporary folder holding these files, removed when the test ends. Pods of any user can write to it. */
export function folder(context, files = {}) {
  const path = mkdtempSync(join(tmpdir(), 'kubestep-test-'));
  chmodSync(path, 0o777);
  context.onTestFinished(() => rmSync(path, { recursive: true, force: true, maxRetries: 3 }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content);
  }
  return path;
}
