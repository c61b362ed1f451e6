import { expect, test } from 'vitest';
import { scopeOf } from '../../../../test/support/loading.ts';
import { functionKind, prepareWorkflow, workflowFromCode } from '../index.ts';

test('outputs that are unknown fail a function that looks into them, and no other', async () => {
  const scope = scopeOf({}, { step: () => ({ status: 'succeeded', outputs: {}, unknown: 'its pod is gone' }) });
  const call = async (run) => {
    const definition = {
      name: 'test',
      steps: [
        { id: 'a', run: () => {} },
        { id: 'b', run },
      ],
    };
    const { steps } = await prepareWorkflow(workflowFromCode(definition, '/'), { plugins: [] });
    return functionKind.kind.run((await steps[1].body.resolve(scope)).config, {});
  };
  expect(await call(({ steps }) => ({ status: steps.a.status }))).toEqual({ status: 'succeeded' });
  await expect(call(({ steps }) => ({ rows: steps.a.outputs.rows ?? 0 }))).rejects.toThrow('its pod is gone');
  await expect(call(({ steps }) => ({ ...steps.a.outputs }))).rejects.toThrow('its pod is gone');
});
