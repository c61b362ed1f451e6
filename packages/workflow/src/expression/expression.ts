import { didYouMean, messageOf } from '@kubestep/base';
import type { ASTNode, ParseResult } from '@marcbachmann/cel-js';
import { limits } from '../limits.ts';
import { Problem } from '../source/problems.ts';
import type { Span } from '../source/span.ts';
import { environment } from './cel.ts';
import { findReferences, type Reference } from './references.ts';

export interface Expression {
  /** As typed. */
  text: string;
  /** As CEL is given it, with the `aliases` in place. */
  cel: string;
  program: ParseResult;
  /** The CEL type, which is `dyn` if only the run can tell. */
  type: string;
  references: Reference[];
  /** The names that CEL sees for step ids and params that are not identifiers. */
  aliases: ReadonlyMap<string, string>;
  span: Span;
}

/** What cel-js adds to its errors. */
export interface CelError {
  code?: string;
  summary?: string;
  range?: { start: number; end: number };
  node?: ASTNode;
}

export const stringLiteral =
  /\b[bB]?[rR](?:"""[\s\S]*?"""|'''[\s\S]*?'''|"[^"\n]*"|'[^'\n]*')|"""(?:\\[\s\S]|[^\\])*?"""|'''(?:\\[\s\S]|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/;

const stringOrName = new RegExp(`${stringLiteral.source}|(?<![\\w.])(steps|params)(\\.\\??)([\\w-]+)`, 'g');

export function compileExpression(text: string, span: Span, params: ReadonlyMap<string, unknown>): Expression {
  if (text.trim() === '') throw new Problem(span, 'the expression is empty');
  if (text.length > limits.expressionLength) {
    throw new Problem(span, `the expression is longer than the limit of ${limits.expressionLength} characters`);
  }
  const { cel, aliases } = withAliases(text, params);
  const names = new Map([...aliases].map(([name, alias]) => [alias, name]));
  try {
    const program = environment().parse(cel);
    const references = findReferences(program.ast).map((reference) => ({
      ...reference,
      keys: reference.keys.map((key, index) => (index === 0 ? (names.get(key) ?? key) : key)),
    }));
    const { error, type = 'dyn' } = program.check();
    if (error) throw error;
    return { text, cel, program, type, references, aliases, span };
  } catch (error) {
    const { range } = error as CelError;
    throw new Problem(spanWithin({ text, span }, range), `the expression is not valid: ${explainCelError(error)}`);
  }
}

/** Part of an expression. Where escapes or folded lines hide its place in the file, all of it. */
export function spanWithin({ text, span }: Pick<Expression, 'text' | 'span'>, range: CelError['range']): Span {
  if (!range || span.source.text.slice(span.start, span.end) !== text) return span;
  return span.source.span(Math.min(span.start + range.start, span.end), Math.min(span.start + range.end, span.end));
}

/** For the status functions of GitHub Actions. */
const insteadOf = new Map([
  ['always', ' A step under "finally" runs whatever happened.'],
  ['success', ' A failure stops later steps by itself. Under "finally", test run.status == "succeeded".'],
  ['failure', ' Use "undo", or under "finally" test run.status == "failed".'],
  ['cancelled', ' Under "finally", test run.status == "cancelled".'],
]);

export function explainCelError(error: unknown): string {
  const { code, summary = messageOf(error), node } = error as CelError;
  const text = summary.replace(/dyn<(\w+)>/g, '$1');
  if (code === 'no_such_overload') {
    const mixed = /string/.test(text) && /int|double/.test(text);
    const hint = mixed ? '. Convert one side with int(), double() or string().' : '';
    return `${text.replace('no such overload:', 'cannot compute')}${hint}`;
  }
  if (code === 'no_matching_overload' && (node?.op === 'call' || node?.op === 'rcall')) {
    const known = environment()
      .getDefinitions()
      .functions.map(({ name }) => name);
    const [name] = node.args;
    if (!known.includes(name))
      return `there is no function "${name}".${insteadOf.get(name) ?? didYouMean(name, known)}`;
  }
  return text.replace(/\s+/g, ' ');
}

// CEL reads `steps.my-step` as a subtraction, and has() does not accept `steps["my-step"]`.
function withAliases(text: string, params: ReadonlyMap<string, unknown>): Pick<Expression, 'cel' | 'aliases'> {
  const aliases = new Map<string, string>();
  const cel = text.replace(stringOrName, (whole, root?: string, dot?: string, word?: string) => {
    if (word === undefined) return whole;
    const name = root === 'params' ? declaredStart(word, params) : word;
    if (/^(?!(in|true|false|null)$)[A-Za-z_]\w*$/.test(name)) return whole;
    let alias = aliases.get(name);
    if (alias === undefined) {
      alias = `_${name.slice(1).replaceAll('-', '_')}`;
      const taken = new Set([...(text.match(/\w+/g) ?? []), ...params.keys(), ...aliases.values()]);
      while (taken.has(alias)) alias += '_';
      aliases.set(name, alias);
    }
    return `${root}${dot}${alias}${word.slice(name.length)}`;
  });
  return { cel, aliases };
}

/** In `params.n-1` the param is `n`, unless one is named `n-1`. */
function declaredStart(word: string, params: ReadonlyMap<string, unknown>): string {
  for (let end = word.length; end > 0; end = word.lastIndexOf('-', end - 1)) {
    if (params.has(word.slice(0, end))) return word.slice(0, end);
  }
  return word;
}
