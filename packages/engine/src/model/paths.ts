// How people name a step: `tenant[eu]/migrate`.
import { canonicalJson } from '@kubestep/base';
import type { Subject } from '@kubestep/workflow';
import type { Instance, StepState, TaskNode } from './state.ts';
import { lineageOf } from './tree.ts';

/** Two items with the same text are the same item. */
export const itemText = (item: unknown): string => (typeof item === 'string' ? item : canonicalJson(item ?? null));

/** Without any item. */
export function outlinePathOf({ outline, block: { owner } }: StepState): string {
  return owner ? `${outlinePathOf(owner.step)}/${outline.id}` : outline.id;
}

export function pathOf(node: StepState | Instance): string {
  if (node.type === 'instance')
    return pathOf(node.step) + (node.step.outline.forEach ? `[${itemText(node.item)}]` : '');
  return node.block.owner ? `${pathOf(node.block.owner)}/${node.outline.id}` : node.outline.id;
}

export function subjectOf(node: StepState | TaskNode): Subject {
  const step = 'instance' in node ? node.instance.step : node;
  const { owner } = step.block;
  const own = {
    step: outlinePathOf(step),
    path: pathOf('instance' in node ? node.instance : step),
    ...(owner && { parent: pathOf(owner) }),
  };
  if (!('instance' in node)) return own;
  const { instance, phase } = node;
  return {
    ...own,
    ...(phase !== 'do' && { phase }),
    ...(step.outline.forEach && { index: instance.index, item: instance.item ?? null }),
  };
}

/** `step "migrate"`, or `the undo of step "backfill" for item eu`. */
export function nameOf({ step, parent, phase, item }: Subject): string {
  const path = parent === undefined ? step : `${parent}/${step.split('/').at(-1)}`;
  return `${phase ? `the ${phase} of ` : ''}step "${path}"${item === undefined ? '' : ` for item ${itemText(item)}`}`;
}

export function namesOf(nodes: readonly (StepState | TaskNode)[]): string {
  const names = nodes.slice(0, 5).map((node) => nameOf(subjectOf(node)));
  return names.join(', ') + (nodes.length > names.length ? ` and ${nodes.length - names.length} more` : '');
}

/** One level of a path. `item` is its text. */
export interface PathPart {
  id: string;
  item?: string | undefined;
  index?: number | undefined;
}

export const partsOf = (instance: Instance): PathPart[] =>
  lineageOf(instance).map(({ step: { outline }, item, index }) => ({
    id: outline.id,
    ...(outline.forEach && { item: itemText(item), index }),
  }));

/**
 * Whether a path that a person typed names these parts, or a group around them. A level with no item means every
 * item, and `[#3]` is the item at that index. An item may hold `/` or `]`, so the text is compared and never split.
 */
export function pathMatches(typed: string, [part, ...inner]: readonly PathPart[]): boolean {
  if (!part) return false;
  const forms = part.item === undefined ? [''] : ['', `[${part.item}]`, `[#${part.index}]`];
  return forms.some((form) => {
    const head = part.id + form;
    return typed === head || (typed.startsWith(`${head}/`) && pathMatches(typed.slice(head.length + 1), inner));
  });
}

export const isNamedIn = (typed: readonly string[] | undefined, instance: Instance): boolean =>
  typed !== undefined && typed.length > 0 && typed.some((path) => pathMatches(path, partsOf(instance)));

/** Splits a path where no run is at hand to compare it with. An item ends at the first `]` that ends a level. */
export function parsePath(typed: string): PathPart[] | undefined {
  const levels = [...typed.matchAll(/([\w-]+)(?:\[(.*?)\])?(?:\/(?=[\w-])|$)/gsy)];
  const isWhole = levels.reduce((length, [text]) => length + text.length, 0) === typed.length;
  return isWhole && levels.length > 0 ? levels.map(([, id = '', item]) => ({ id, item })) : undefined;
}

/** As `outlinePathOf`, for a path that was stored as text. */
export const withoutItems = (path: string): string =>
  parsePath(path)
    ?.map(({ id }) => id)
    .join('/') ?? path;

export const formatPath = (parts: readonly PathPart[]): string =>
  parts.map(({ id, item }) => (item === undefined ? id : `${id}[${item}]`)).join('/');
