import type { Reads } from '../prepared.ts';
import type { Expression } from './expression.ts';
import { type Inputs, levelOfCaller, levelOfStep, paramsOf } from './inputs.ts';
import type { Reference } from './references.ts';

/** Stands in `Reads.env` for a variable whose name is worked out. */
export const anyVariable = '*';

export const noReads: Reads = { params: [], env: [], steps: [] };

export const referencesOf = (expressions: readonly Expression[]): Reference[] =>
  expressions.flatMap(({ references }) => references);

/** The params, variables and steps that these references depend on. */
export function readsOf(references: readonly Reference[], inputs: Inputs): Reads {
  const all = references.flatMap((reference) => readsOfOne(reference, inputs));
  const steps = new Map<string, Reads['steps'][number]>();
  for (const step of all.flatMap((reads) => reads.steps)) {
    const key = `${step.up}/${step.id}`;
    if (!steps.get(key)?.outputs) steps.set(key, step);
  }
  return {
    params: [...new Set(all.flatMap(({ params }) => params))],
    env: [...new Set(all.flatMap(({ env }) => env))],
    steps: [...steps.values()],
  };
}

function readsOfOne(reference: Reference, inputs: Inputs): Reads[] {
  const [name, field = 'outputs'] = reference.keys;
  if (reference.root === 'env') return [{ ...noReads, env: [name ?? anyVariable] }];
  if (name !== undefined && reference.root === 'steps') {
    return [{ ...noReads, steps: [{ up: levelOfStep(name, inputs), id: name, outputs: field === 'outputs' }] }];
  }
  return paramsOf(reference, inputs).map(([param, { argument }]) => {
    if (!argument) return { ...noReads, params: [param] };
    const steps = argument.reads.steps.map((step) => ({ ...step, up: step.up + levelOfCaller(inputs) }));
    return { ...argument.reads, steps };
  });
}

/** Whether the value can differ between items or moments of one run. */
export const variesInRun = (reference: Reference, inputs: Inputs): boolean =>
  reference.root === 'params'
    ? paramsOf(reference, inputs).some(([, { argument }]) => argument?.varies)
    : reference.root !== 'env';
