// How people name a step: `tenant[eu]/migrate`.
import type { Subject } from '@kubestep/workflow';
import type { Phase } from './entries.ts';
import { type ItemAccount, itemText, lineageOf, type StepAccount, type Work } from './ledger.ts';

/** One of the three things that can be done for a piece of work. */
export interface Duty {
  work: Work;
  phase: Phase;
}

/** Without any item. */
export const outlinePathOf = ({ id, owner }: StepAccount): string =>
  owner ? `${outlinePathOf(owner.step)}/${id}` : id;

export function pathOf(account: StepAccount | ItemAccount): string {
  if (account.type === 'step') return account.owner ? `${pathOf(account.owner)}/${account.id}` : account.id;
  return pathOf(account.step) + (account.item === undefined ? '' : `[${itemText(account.item)}]`);
}

export function subjectAt(account: StepAccount | ItemAccount, index = 0, phase: Phase = 'do'): Subject {
  const step = account.type === 'step' ? account : account.step;
  const subject: Subject = { step: outlinePathOf(step), path: pathOf(account) };
  if (step.owner) subject.parent = pathOf(step.owner);
  if (phase !== 'do') subject.phase = phase;
  return account.type === 'item' && account.item !== undefined
    ? Object.assign(subject, { index, item: account.item })
    : subject;
}

export const subjectOfDuty = ({ work, phase }: Duty): Subject => subjectAt(work.account, work.start.index, phase);

/** `step "migrate"`, or `the undo of step "backfill" for item eu`. */
export function nameOf({ step, parent, phase, item }: Subject): string {
  const path = parent === undefined ? step : `${parent}/${step.split('/').at(-1)}`;
  return `${phase ? `the ${phase} of ` : ''}step "${path}"${item === undefined ? '' : ` for item ${itemText(item)}`}`;
}

export function namesOf(named: readonly (Duty | StepAccount)[]): string {
  const names = named.slice(0, 5).map((one) => nameOf('work' in one ? subjectOfDuty(one) : subjectAt(one)));
  return names.join(', ') + (named.length > names.length ? ` and ${named.length - names.length} more` : '');
}

/** One level of a path. `item` is its text. */
export interface PathPart {
  id: string;
  item?: string | undefined;
  index?: number | undefined;
}

export const partOf = ({ step: { id }, item }: ItemAccount, index: number | undefined): PathPart =>
  item === undefined ? { id } : { id, item: itemText(item), index };

/** With the indexes that the items had when they last ran. */
export const partsOf = (account: ItemAccount): PathPart[] =>
  lineageOf(account).map((level) => partOf(level, level.works.at(-1)?.start.index));

/**
 * Whether a path that a person typed names these parts, or a group around them. A level with no item means every
 * item, `[#3]` is the item at that index, and `[?]` any item whose result is in doubt. An item may hold `/` or `]`,
 * so the text is compared and never split.
 */
export function pathMatches(typed: string, [part, ...inner]: readonly PathPart[], isInDoubt = false): boolean {
  if (!part || !typed.startsWith(part.id)) return false;
  const forms = part.item === undefined ? [''] : ['', `[${part.item}]`, `[#${part.index}]`, isInDoubt ? '[?]' : ''];
  return forms.some((form) => {
    const head = part.id + form;
    return (
      typed === head || (typed.startsWith(`${head}/`) && pathMatches(typed.slice(head.length + 1), inner, isInDoubt))
    );
  });
}

/** Splits a path where no run is at hand to compare it with. An item ends at the first `]` that ends a level. */
export function parsePath(typed: string): PathPart[] | undefined {
  const levels = [...typed.matchAll(/([\w-]+)(?:\[(.*?)\])?(?:\/(?=[\w-])|$)/gsy)];
  const isWhole = levels.reduce((length, [text]) => length + text.length, 0) === typed.length;
  return isWhole && levels.length > 0 ? levels.map(([, id = '', item]) => ({ id, item })) : undefined;
}

/** As `outlinePathOf`, for a path that is text. */
export const withoutItems = (path: string): string =>
  parsePath(path)
    ?.map(({ id }) => id)
    .join('/') ?? path;

export const formatPath = (parts: readonly PathPart[]): string =>
  parts.map(({ id, item }) => (item === undefined ? id : `${id}[${item}]`)).join('/');
