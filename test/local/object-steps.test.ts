import { expect, test } from 'vitest';
import { folder } from '../support/folder.ts';
import { kubestep } from '../support/process.ts';
import { configMap, deployment } from '../support/watch-objects.ts';

const validate = (context, steps) =>
  kubestep(['validate', 'w.yaml'], {
    cwd: folder(context, {
      'w.yaml': JSON.stringify({ version: 1, name: 'w', params: { image: {} }, steps }, null, 1),
      'app.yaml': [configMap('a'), deployment('app')].map((one) => JSON.stringify(one)).join('\n---\n'),
    }),
  });

const exec = { command: ['true'] };
const undone = (id, more) => ({ id, exec, undo: { exec }, ...more });
const template = { spec: { containers: [{ name: 'main', image: '${{ params.image }}' }] } };
const patch = { resource: 'deploy/app', with: { spec: { template } } };

test.for([
  ['a patch of a pod template', { patch }, ['first', 'second']],
  ['an apply of a workload', { apply: { manifest: 'app.yaml' } }, ['first', 'second']],
  ['a roll-out in a group', { steps: [{ id: 'inner', patch }] }, ['first', 'second']],
  ['a roll-out that needs only one of them', { patch, needs: ['first'] }, ['first']],
  ['a roll-out with an undo', { patch, undo: { patch } }, []],
  ['a roll-out with a cleanup', { patch, cleanup: { patch } }, []],
  ['an irreversible roll-out', { patch, irreversible: true }, []],
  ['a patch of the replicas', { patch: { ...patch, with: { spec: { replicas: 0 } } } }, []],
  ['an apply of a ConfigMap', { apply: { manifest: configMap('a') } }, []],
])('validate names the undos that %s holds back', async ([, step, held], context) => {
  const { code, stderr } = await validate(context, [
    undone('first'),
    undone('second'),
    { id: 'roll', ...step },
    undone('after'),
  ]);
  const warning =
    /the undo of step "(\w+)" does not run once step "roll[\w/]*" has changed the pod template of deployment\/app/g;
  expect({ code, held: [...stderr.matchAll(warning)].map(([, id]) => id).sort() }).toEqual({ code: 0, held });
});

test.for([
  ['self.data.password', 2],
  ['self', 2],
  ['self["data"]', 2],
  ['self.metadata.resourceVersion', 0],
])('an output of %s, read from a Secret, is exit %i', async ([source, code], context) => {
  const ended = await validate(context, [{ id: 'a', wait: { resource: 'secret/db', outputs: { value: source } } }]);
  expect({ code: ended.code, isExplained: ended.stderr.includes('secretKeyRef') }).toEqual({
    code,
    isExplained: code === 2,
  });
});
