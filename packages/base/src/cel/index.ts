// An entry of its own, `@kubestep/base/cel`, so that a command which evaluates no CEL never loads the two libraries.
export type { ASTNode, Environment, ParseResult } from '@marcbachmann/cel-js';
export { fullBudget, OverBudget, withBudget } from './budget.ts';
export { createEnvironment } from './environment.ts';
export { compilePattern, type Pattern } from './pattern.ts';
export { fromCel, toCel } from './values.ts';
