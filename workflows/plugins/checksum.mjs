import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';

export default {
  name: 'checksum',
  steps: {
    checksum: {
      // It only reads, so it is safe to run again after a crash.
      repeatable: true,
      async run({ file }, context) {
        const content = await readFile(resolve(context.directory, file), { signal: context.signal });
        context.log(`${file} has ${content.length} bytes`);
        return { sha256: createHash('sha256').update(content).digest('hex') };
      },
    },
  },
};
