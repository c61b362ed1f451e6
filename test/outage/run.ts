import { test } from 'vitest';
import { control, testCluster } from '../support/cluster.ts';
import { held, note, witnessed } from '../support/witness.ts';

test.skipIf(!testCluster.own)('a run whose Job ends during an API outage goes on afterwards', async (context) => {
  const box = await witnessed(context);
  const script = `${note('started')}; ${held('go')}; echo during; echo n=1 > "$KUBESTEP_OUTPUT"; ${note('ended')}`;
  const steps = [
    { id: 'a', job: { script } },
    { id: 'b', exec: { env: { N: '${{ steps.a.outputs.n }}' }, script: 'echo "next $N" >> lines' } },
  ];
  const running = box.start(['run', box.workflow({ steps })]);
  await box.witnessed('started');
  await control('api', 'stop');
  try {
    box.open('go');
    await box.witnessed('ended');
  } finally {
    await control('api', 'start');
  }
  const { code, output } = await running.done;
  context.expect([code, box.lines()], output).toEqual([0, ['started', 'ended', 'next 1']]);
  context.expect(output.match(/\| during/g)).toHaveLength(1);
});
