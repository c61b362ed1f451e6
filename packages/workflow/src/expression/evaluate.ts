import { canonicalJson, didYouMean } from '@kubestep/base';
import { fromCel, OverBudget } from '@kubestep/base/cel';
import { Problem } from '../source/problems.ts';
import { listWords, quote } from '../source/span.ts';
import { compute, explainOverBudget, timesEvaluated } from './budget.ts';
import { environment } from './cel.ts';
import { type CelError, type Expression, explainCelError, spanWithin } from './expression.ts';
import type { Evaluation, Inputs, PartialScope, Result } from './inputs.ts';
import { bindVariables } from './variables.ts';

/** Throws a Problem that points at the part of the expression that failed. */
export function evaluate(
  expression: Expression,
  inputs: Inputs,
  scope: PartialScope,
  evaluation: Evaluation = { withoutSecrets: false },
): Result {
  const { values, known, secret } = bindVariables(expression, inputs, scope, evaluation);
  if (!known) return { value: undefined, secret };
  if (secret && evaluation.withoutSecrets) return { value: describeInputs(expression, values), secret };
  const times = timesEvaluated(expression, inputs, scope);
  try {
    return { value: compute(expression, values, times), secret };
  } catch (error) {
    if (error instanceof OverBudget) throw new Problem(expression.span, explainOverBudget(error, times));
    const cause = explainMissing(error, expression, values, secret) ?? explain(error, secret);
    const { node, range } = error as CelError;
    throw new Problem(spanWithin(expression, node ?? range), cause);
  }
}

/** An expression cannot be computed without its secret, so its text and its other inputs stand for its result. */
function describeInputs({ text, references }: Expression, values: Record<string, unknown>): string {
  const read = references.map(({ root, keys }) =>
    keys.reduce((value, key) => (value instanceof Map ? (value.get(key) ?? null) : value), values[root]),
  );
  return canonicalJson([text, fromCel(read)]);
}

function explain(error: unknown, secret: boolean): string {
  const { code } = error as CelError;
  const namesOnlyTypes = code === 'no_such_overload' || code === 'no_matching_overload';
  if (!secret || namesOnlyTypes) return `the expression failed: ${explainCelError(error)}`;
  return `the expression failed${code ? ` (${code.replaceAll('_', ' ')})` : ''}. It uses a secret, so no value is shown.`;
}

function explainMissing(
  error: unknown,
  { text, cel, references }: Expression,
  variables: Record<string, unknown>,
  secret: boolean,
): string | undefined {
  const { code, node } = error as CelError;
  if (code !== 'no_such_key' || (node?.op !== '.' && node?.op !== '[]')) return undefined;
  const [parent, selector] = node.args;
  const key = typeof selector === 'string' ? selector : selector.op === 'value' ? String(selector.args) : undefined;
  if (key === undefined) return undefined;
  let holder: unknown;
  try {
    holder = environment().evaluate(cel.slice(parent.start, parent.end), variables);
  } catch {
    // It uses a macro's variable, which exists only inside the macro.
    return undefined;
  }
  const name = text.slice(parent.start, parent.end);
  if (!(holder instanceof Map)) return `${name} is not a map, so it has no ${quote(key)}`;
  const present = [...holder.keys()].map(String);
  if (name === 'env') return `the environment variable ${key} is not set.${didYouMean(key, present)}`;
  const { root, keys = [] } = references.find(({ start }) => start === parent.start) ?? {};
  if (root === 'steps' && name.endsWith('.outputs')) {
    const steps = variables.steps as Map<string, Map<string, unknown>>;
    const status = steps.get(keys[0] ?? '')?.get('status');
    const has =
      present.length > 0 ? `It has ${listWords(present.map(quote), 'and')}` : `It has none (status: ${status})`;
    return `step "${keys[0]}" has no output ${quote(key)}. ${has}.${didYouMean(key, present)}`;
  }
  const has = secret || present.length === 0 ? '' : ` It has ${listWords(present.map(quote), 'and')}.`;
  return `${name} has no key ${quote(key)}.${has}`;
}
