// What each part of an expression spends of the budget. cel-js counts nothing and has no hook for it, so this reaches
// into its evaluator and its nodes. budget.test.ts shows whether a new version still fits.
import { type ASTNode, type Environment, Optional } from '@marcbachmann/cel-js';
import { spend } from './budget.ts';

interface Evaluator {
  run(node: ASTNode, context: unknown): unknown;
  tryEval(node: ASTNode, context: unknown): unknown;
  debugTypeDeep(value: unknown): unknown;
}

/** `handle` does a node's own work, once its operands have their values. A macro's is on its `alternate`. */
interface CheckedNode {
  handle?: (...operands: unknown[]) => unknown;
  meta: { alternate?: CheckedNode };
}

type Cost = (first: unknown, second: unknown) => number;

const errorCost = 500;
const zoneCost = 1000;

const isPlainMap = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

const lengthOf = (value: unknown): number =>
  typeof value === 'string' || value instanceof Uint8Array ? value.length : 0;

const countOf = (value: unknown): number =>
  Array.isArray(value) ? value.length : value instanceof Map ? value.size : isPlainMap(value) ? keysIn(value) : 0;

const keysIn = (map: object): number => Object.keys(map).length;

const weights = new WeakMap<object, number>();

/** The cost of visiting all of a value. A part that it holds twice counts twice, though it is weighed only once. */
export function weightOf(value: unknown): number {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return 1 + lengthOf(value) / 8;
  if (value instanceof Optional) return value.hasValue() ? weightOf(value.value()) : 1;
  let weight = weights.get(value);
  if (weight === undefined) {
    const entries = value instanceof Map ? [...value] : isPlainMap(value) ? Object.entries(value) : [];
    const parts: unknown[] = Array.isArray(value) ? value : entries.flat();
    weight = parts.reduce((sum: number, part) => sum + weightOf(part), 1);
    if (weight > 16) weights.set(value, weight);
  }
  return weight;
}

const scan: Cost = (first, second) => (lengthOf(first) + lengthOf(second)) / 8;
const search: Cost = (text, part) => lengthOf(text) / 64 + lengthOf(part) / 8;
const affix: Cost = (_text, part) => lengthOf(part) / 8;
const parse: Cost = (text) => lengthOf(text) / 2;

// Text that is compared with a number is parsed.
const compare: Cost = (a, b) => (typeof a === typeof b ? Math.min(weightOf(a), weightOf(b)) - 1 : scan(a, b));

const operators: Record<string, Cost> = {
  ...Object.fromEntries(['==', '!=', '<', '<=', '>', '>='].map((operator) => [operator, compare])),
  '+': (a, b) => (lengthOf(a) + lengthOf(b) + countOf(a) + countOf(b)) / 4,
  in(wanted, within) {
    if (!Array.isArray(within)) return lengthOf(wanted) / 8;
    return within.length * (typeof wanted === 'object' ? 2 * weightOf(wanted) : 1 / 10 + lengthOf(wanted) / 1024);
  },
};

/** By the receiver and the first argument. Any other function costs a scan of its texts. */
const functions: Record<string, Cost> = {
  contains: search,
  indexOf: search,
  startsWith: affix,
  endsWith: affix,
  lastIndexOf: (text, part) => (lengthOf(text) * (1 + lengthOf(part))) / 32,
  split: (text, separator) => lengthOf(text) / (lengthOf(separator) > 0 ? 4 : 2),
  join: (list, separator) => 2 * weightOf(list) + (countOf(list) * lengthOf(separator)) / 4,
  range: (count) => (typeof count === 'bigint' && count > 0n ? Math.min(Number(count), 100_000) : 0),
  lowerAscii: parse,
  upperAscii: parse,
  json: parse,
  fromJson: parse,
  // The pattern that cel-js reads it with backtracks.
  duration: (text) => lengthOf(text) ** 3 / 64,
};

const otherFunction: Cost = (first, second) =>
  first instanceof Date && second !== undefined ? zoneCost : scan(first, second);

/** Charges a checked node for the work that grows with its operands, before that work is done. */
export function chargeOperands(node: ASTNode): void {
  const checked = node as unknown as CheckedNode;
  const { alternate } = checked.meta;
  const charge = (target: CheckedNode, cost: Cost | undefined): void => {
    const { handle } = target;
    if (!handle || !cost) return;
    target.handle = (a, b, c, d) => {
      spend(cost(a, b));
      return handle(a, b, c, d);
    };
  };
  if (alternate) {
    // A macro over a map lists its keys first.
    charge(alternate, (items) => (Array.isArray(items) ? 0 : countOf(items)));
  } else if (node.op === 'call' || node.op === 'rcall') {
    const cost = (Object.hasOwn(functions, node.args[0]) && functions[node.args[0]]) || otherFunction;
    charge(checked, (values) => cost((values as unknown[])[0], (values as unknown[])[1]));
  } else {
    charge(checked, operators[node.op]);
  }
}

/** Charges for each node that an environment evaluates, each error that it gets past, and each type that it looks up. */
export function chargeNodes(cel: Environment): void {
  const probe = cel.parse('0');
  Object.assign(probe.ast, { evaluate: (own: Evaluator) => own });
  const evaluator: Evaluator = probe({});
  const { run, tryEval, debugTypeDeep } = evaluator;
  evaluator.run = (node, context) => {
    spend(1);
    return run.call(evaluator, node, context);
  };
  evaluator.tryEval = (node, context) => {
    const result = tryEval.call(evaluator, node, context);
    if (result instanceof Error) spend(errorCost);
    return result;
  };
  evaluator.debugTypeDeep = (value) => {
    if (typeof value === 'object') spend(isPlainMap(value) ? keysIn(value) : 1);
    return debugTypeDeep.call(evaluator, value);
  };
}
