import { test } from 'vitest';
import { folder } from '../support/folder.ts';
import { kubestep } from '../support/process.ts';
import { expectSamplesToOpen, sample } from '../support/stored-format.ts';

test('files of format 1 open whole', (context) => {
  const env = { KUBESTEP_STATE_DIR: folder(context, sample('local')) };
  return expectSamplesToOpen((args) => kubestep([...args, '--local'], { env }));
});
