import type { LabelSelector } from '../objects.ts';

type Labels = Record<string, string>;
type Test = (labels: Labels) => boolean;

const word = '[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?';
const key = `(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?/)?${word}`;
const existence = new RegExp(`^(!?)\\s*(${key})$`);
const equality = new RegExp(`^(${key})\\s*(==?|!=)\\s*(${word}|)$`);
const membership = new RegExp(`^(${key})\\s+(in|notin)\\s*\\(\\s*(${word}(?:\\s*,\\s*${word})*)\\s*\\)$`);

const partsOf = (selector: string): string[] => selector.split(/,(?![^(]*\))/).map((part) => part.trim());

/** The selector as a function, or undefined for text that only the server should judge. */
export function labelMatcher(selector: string): Test | undefined {
  const tests = partsOf(selector).map(requirement);
  return tests.every((test) => test !== undefined) ? (labels) => tests.every((test) => test(labels)) : undefined;
}

/** A label that every match has, as its key and value. */
export function requiredLabel(selector: string): [string, string] | undefined {
  for (const part of partsOf(selector)) {
    const [, name, operator, value = ''] = equality.exec(part) ?? [];
    if (name && operator !== '!=') return [name, value];
  }
  return undefined;
}

function requirement(text: string): Test | undefined {
  const [, not, present] = existence.exec(text) ?? [];
  if (present) return (labels) => Object.hasOwn(labels, present) === (not === '');
  const [, name, operator, list = ''] = equality.exec(text) ?? membership.exec(text) ?? [];
  if (!name) return undefined;
  const values: unknown[] = list.split(',').map((value) => value.trim());
  const wanted = operator !== '!=' && operator !== 'notin';
  return (labels) => values.includes(labels[name]) === wanted;
}

export function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): string {
  const expressions = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === 'Exists') return key;
    return operator === 'DoesNotExist' ? `!${key}` : `${key} ${operator.toLowerCase()} (${values.join(',')})`;
  });
  return [...Object.entries(matchLabels).map(([name, value]) => `${name}=${value}`), ...expressions].join(',');
}
