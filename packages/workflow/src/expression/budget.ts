// Keeps a long `forEach` from multiplying the cost of an expression. One that is the same for all items is computed
// once, and the items share the budget of any other.
import type { Json } from '@kubestep/base';
import { fromCel, fullBudget, type OverBudget, withBudget } from '@kubestep/base/cel';
import type { Expression } from './expression.ts';
import { type Inputs, levelOfCaller, levelOfItem, levelOfStep, outerScope, type PartialScope } from './inputs.ts';
import { variesInRun } from './reads.ts';
import type { Reference } from './references.ts';

/** Enough for each item to look through the outputs of the longest list. */
const leastBudget = 500_000;

type Values = Record<string, unknown>;

const lastComputed = new WeakMap<Expression, { values: Values; units: number; result: unknown }>();

/** For how many items the expression has a value of its own. */
export function timesEvaluated({ references }: Expression, inputs: Inputs, scope: PartialScope): number {
  const varying = references.filter((each) => each.root !== 'run' && variesInRun(each, inputs));
  if (varying.length === 0) return 1;
  let times = 1;
  const innermost = Math.min(...varying.map((each) => innermostLoop(each, inputs)));
  for (let at: PartialScope | undefined = outerScope(scope, innermost); at; at = at.outer) {
    times *= at.instance?.count ?? 1;
  }
  return times;
}

/** How many groups out the first `forEach` can be whose items give the reference different values. */
function innermostLoop({ root, keys: [name = ''] }: Reference, inputs: Inputs): number {
  if (root === 'steps') return levelOfStep(name, inputs) + 1;
  return root === 'params' ? levelOfCaller(inputs) : Math.max(0, levelOfItem(root, inputs));
}

export function compute(expression: Expression, values: Values, times: number): Json {
  const units = Math.max(leastBudget, Math.floor(fullBudget / times));
  let last = lastComputed.get(expression);
  if (last?.units !== units || !Object.keys(values).every((root) => isSame(values[root], last?.values[root]))) {
    last = { values, units, result: resultOf(expression, values, units) };
    lastComputed.set(expression, last);
  }
  const { result } = last;
  if (result instanceof Error) throw result;
  return withBudget(units, () => fromCel(result));
}

function resultOf({ program }: Expression, values: Values, units: number): unknown {
  try {
    return withBudget(units, () => program(values));
  } catch (error) {
    if (error instanceof Error) return error;
    throw error;
  }
}

/** The maps of `steps` and of one step are made for each evaluation. What lies below them keeps its identity. */
function isSame(a: unknown, b: unknown, depth = 2): boolean {
  if (a === b) return true;
  if (depth === 0 || !(a instanceof Map && b instanceof Map) || a.size !== b.size) return false;
  const others = [...b];
  return [...a].every(([key, value], at) => key === others[at]?.[0] && isSame(value, others[at]?.[1], depth - 1));
}

export function explainOverBudget({ message }: OverBudget, times: number): string {
  const share = times > 1 ? ` for each of ${times} items` : '';
  return `the expression was stopped: ${message}${share}. Name what it computes again and again with cel.bind(), or do the work in a step.`;
}
