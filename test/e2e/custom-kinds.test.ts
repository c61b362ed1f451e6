import { describe, test } from 'vitest';
import { kubectl, testCluster } from '../support/cluster.ts';
import { eventsOf } from '../support/process.ts';
import { startRelay } from '../support/relay.ts';
import { resultOf, witnessed } from '../support/witness.ts';

const json = ['--output', 'json'];

/** A sandbox with the manifests of a kind of its own, which is not defined yet. */
async function ledgers(context) {
  const box = await witnessed(context);
  const group = `${box.namespace}.test.invalid`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const definition = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `ledgers.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Ledger', plural: 'ledgers' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
  context.onTestFinished(() => kubectl(['delete', 'crd', `ledgers.${group}`, '--ignore-not-found', '--wait=false']));
  const ledger = { apiVersion: `${group}/v1`, kind: 'Ledger', metadata: { name: 'main' }, spec: { a: 1 } };
  return { ...box, group, definition, ledger };
}

describe.skipIf(!testCluster.own).concurrent('a custom kind', () => {
  test('can be defined and used by every step of one run, though discovery lags', async (context) => {
    const box = await ledgers(context);
    const { group } = box;
    // Each spelling is looked up by itself, so each step meets the lag.
    const file = box.workflow({
      steps: [
        { id: 'define', apply: { manifest: [box.definition, box.ledger] } },
        {
          id: 'patch',
          patch: { resource: `ledgers.${group}/main`, with: { spec: { b: 2 } }, wait: 'jsonpath=.spec.b=2' },
        },
        { id: 'read', wait: { resource: `ledger.${group}/main`, for: 'create', outputs: { spec: 'self.spec' } } },
        { id: 'remove', delete: { resource: `Ledgers.${group}/main` } },
      ],
    });
    context.expect((await box.kubestep(['plan', file])).code).toBe(0);
    const relay = await startRelay(context);
    const running = box.start(['run', file, ...json], { env: { KUBECONFIG: relay.kubeconfig } });
    const lagged = () => {
      const events = eventsOf({ stdout: running.seen.stdout.replace(/.*$/, '') });
      return new Set(events.filter(({ message }) => message?.startsWith('the cluster has no')).map(({ step }) => step));
    };
    // The kind is hidden until a further step says that it misses it, and again once that step has used it.
    let served = 0;
    let isListed = false;
    relay.after(({ path, status }) => {
      if (isListed && path.startsWith(`/apis/${group}/v1/`)) [served, isListed] = [served + 1, false];
      if (path !== `/apis/${group}/v1` || status !== 200) return undefined;
      isListed = lagged().size > served;
      return isListed ? undefined : { status: 404, body: '404 page not found' };
    });
    const ended = await running.done;
    context.expect(ended.code, ended.output).toBe(0);
    context.expect(resultOf(ended).steps[2].outputs).toEqual({ spec: { a: 1, b: 2 } });
    context.expect([...lagged()]).toEqual(['define', 'patch', 'read', 'remove']);
    context.expect(await box.names(`ledgers.${group}`)).toEqual([]);
  });

  test('that never appears fails its step long before the timeout, with nothing to undo', async (context) => {
    const box = await ledgers(context);
    const undo = { exec: { script: 'echo undone >> lines' } };
    const steps = [
      { id: 'apply', apply: { manifest: box.ledger }, undo },
      { id: 'wait', needs: [], timeout: '1h', wait: { resource: `ledgers.${box.group}/main` } },
    ];
    const ended = await box.kubestep(['run', box.workflow({ steps }), ...json]);
    context.expect([ended.code, box.lines()]).toEqual([1, []]);
    context
      .expect(resultOf(ended).steps.map(({ error }) => error.message))
      .toEqual([
        `the cluster has no kind "Ledger" in ${box.group}/v1.`,
        context.expect.stringContaining(`the cluster has no resource type "ledgers.${box.group}".`),
      ]);
  });
});
