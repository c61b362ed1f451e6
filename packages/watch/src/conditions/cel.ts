import { KubestepError, messageOf } from '@kubestep/base';
import { createEnvironment, type Environment, fromCel, OverBudget, toCel } from '@kubestep/base/cel';
import type { KubeObject } from '../objects.ts';
import { absent, type Condition, met, never, pending, type Verdict } from './condition.ts';
import { neverOnceEnded } from './outcome.ts';

let environment: Environment | undefined;

const summaryOf = (error: unknown): string => messageOf(error).split('\n')[0] ?? '';

function compile(source: string): { type: string; evaluate(self: unknown): unknown } {
  environment ??= createEnvironment().registerVariable('self', 'map');
  const checked = environment.check(source);
  if (!checked.valid) {
    throw new KubestepError('invalid', `the CEL expression "${source}" is not valid: ${summaryOf(checked.error)}`);
  }
  const program = environment.parse(source);
  return { type: String(checked.type), evaluate: (self) => program({ self: toCel(self) }) };
}

/** Compiles CEL over `self` (code `invalid`) into a function that gives JSON (code `failed` on a missing field). */
export function compileCel(source: string): (self: unknown) => unknown {
  const { evaluate } = compile(source);
  return (self) => {
    try {
      return fromCel(evaluate(self), { coerce: true });
    } catch (error) {
      throw new KubestepError('failed', `cannot evaluate ${source}: ${summaryOf(error)}`);
    }
  };
}

export function celCondition(source: string): Condition {
  const { type, evaluate } = compile(source);
  if (type !== 'bool' && type !== 'dyn') {
    throw new KubestepError('invalid', `the CEL expression "${source}" gives a ${type}, not true or false`);
  }
  const judge = (object: KubeObject): Verdict => {
    try {
      const result = evaluate(object);
      if (typeof result !== 'boolean') return never(`gives neither true nor false for ${source}`);
      return result ? met(`satisfies ${source}`) : pending(`does not satisfy ${source}`);
    } catch (error) {
      if (error instanceof OverBudget) return never(`cannot be judged by ${source}: ${error.message}`);
      // The field may yet appear. The error can quote a value, which a Secret must keep to itself.
      return pending(`does not satisfy ${source}${object.kind === 'Secret' ? '' : ` (${summaryOf(error)})`}`);
    }
  };
  const readsOnlyStatus = !/\bself\b(?!\.\??status\b)/.test(source);
  return (object, lookup) => {
    if (!object) return absent;
    return readsOnlyStatus ? neverOnceEnded(object, judge(object), lookup) : judge(object);
  };
}
