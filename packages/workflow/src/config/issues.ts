import type { Json } from '@kubestep/base';
import { didYouMean } from '@kubestep/base';
import type { ConfigPath, SchemaIssue } from '../contract/plugin.ts';
import { listWords, quote } from '../source/span.ts';
import { describeType } from '../source/tree.ts';
import { formatPath } from './paths.ts';
import { synonymOf } from './synonyms.ts';

/** A Standard Schema issue, with what zod adds to one. */
interface RawIssue extends SchemaIssue {
  code?: string;
  expected?: string;
  keys?: string[];
  values?: unknown[];
  errors?: RawIssue[][];
  issues?: RawIssue[];
  origin?: string;
  minimum?: number | bigint;
  maximum?: number | bigint;
  inclusive?: boolean;
}

export interface Issue extends Omit<RawIssue, 'path'> {
  path: ConfigPath;
}

/** One issue per place. A failed union gives the issues of the branch that the value was meant for. */
export function flattenIssues(issues: readonly RawIssue[], prefix: ConfigPath = []): Issue[] {
  return issues.flatMap((raw): Issue[] => {
    const keys = Array.from(raw.path ?? [], (part) => (typeof part === 'object' ? part.key : part));
    const path = [...prefix, ...keys.map((key) => (typeof key === 'number' ? key : String(key)))];
    if (raw.code === 'unrecognized_keys') return (raw.keys ?? []).map((key) => ({ ...raw, path: [...path, key] }));
    if (raw.code === 'invalid_key') return [{ ...raw, path, message: raw.issues?.[0]?.message ?? raw.message }];
    if (raw.code !== 'invalid_union' || !raw.errors?.length) return [{ ...raw, path }];
    const branches = raw.errors.map((branch) => flattenIssues(branch, path));
    const wrongType = (issue: Issue): boolean => issue.code === 'invalid_type' && issue.path.length === path.length;
    const [nearest] = branches.filter((branch) => !branch.some(wrongType)).sort((a, b) => a.length - b.length);
    if (nearest && (isStock(raw.message) || nearest.some((issue) => issue.path.length > path.length))) return nearest;
    const expected = branches.flatMap((branch) => branch.filter(wrongType).map((issue) => issue.expected));
    return [{ ...raw, path, code: 'invalid_type', expected: expected.join('|') }];
  });
}

const isStock = (message: string): boolean => /^(Invalid (input|option)|Too (small|big)|Unrecognized)/.test(message);

const typeWords: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  tuple: 'a list',
  object: 'a map',
  record: 'a map',
};

export function unknownKey(key: string, owner: string, known: readonly string[]): string {
  const all = known.length > 0 ? ` The keys are ${listWords(known, 'and')}.` : '';
  const synonym = synonymOf(key, known);
  const hint = synonym ? ` Did you mean "${synonym}"?` : didYouMean(key, known);
  return `unknown key ${quote(key)} in ${owner}.${hint || all}`;
}

/** `path` leads from the owner, such as `step "migrate"`, to the value. Values are never repeated: they may be secret. */
export function wordIssue(issue: Issue, path: ConfigPath, value: Json | undefined, owner: string): string {
  const subject = `${quote(formatPath(path))} in ${owner}`;
  const predicate = isStock(issue.message) ? stockPredicate(issue, value) : undefined;
  if (predicate) return `${subject} ${predicate}`;
  // A schema, which may be any plugin's, gives only text. One that begins with a verb reads on from the subject.
  return /^(must|needs|is|has|cannot|takes) /.test(issue.message)
    ? `${subject} ${issue.message}`
    : `${subject}: ${issue.message}`;
}

function stockPredicate(issue: Issue, value: Json | undefined): string | undefined {
  if (value === undefined) return 'is missing';
  if (issue.code === 'invalid_type') {
    const wanted = new Set(issue.expected?.split('|').map((type) => typeWords[type] ?? type));
    const hint = wanted.has('text') && value === null && issue.path.length > 1 ? '. For empty text, write "".' : '';
    return `must be ${listWords(wanted, 'or')}, not ${issue.expected === 'int' ? 'a fraction' : describeType(value)}${hint}`;
  }
  if (issue.code === 'invalid_value') {
    const allowed = (issue.values ?? []).map(String);
    const hint = typeof value === 'string' ? didYouMean(value, allowed) : '';
    return `must be ${listWords(allowed, 'or')}${hint && `.${hint}`}`;
  }
  if (issue.code !== 'too_small' && issue.code !== 'too_big') return undefined;
  const small = issue.code === 'too_small';
  const unit = issue.origin === 'string' ? 'characters' : issue.origin === 'array' ? 'items' : undefined;
  if (unit && small && issue.minimum === 1) return 'must not be empty';
  const [inclusive, exclusive] = small ? ['at least', 'more than'] : ['at most', 'less than'];
  const bound = `${issue.inclusive === false ? exclusive : inclusive} ${small ? issue.minimum : issue.maximum}`;
  return unit ? `must have ${bound} ${unit}` : `must be ${bound}`;
}
