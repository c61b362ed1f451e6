import type { Json } from '@kubestep/base';
import { isExpandedInManifest, isMap, isTextInManifest, type JsonMap, joinForKubelet } from '@kubestep/job-spec';
import type { ConfigPath, Syntax, TextPart } from '@kubestep/workflow';

const isBody = (path: ConfigPath): boolean => path[0] === 'manifest' || path[0] === 'with';

function compose(parts: readonly TextPart[], path: ConfigPath): string {
  if (parts.some((part) => part.secret !== undefined) && !(isBody(path) && path.at(-2) === 'stringData')) {
    throw new Error('a secret can go into an object only as the "stringData" of a Secret');
  }
  const plain = parts.map((part) => part.text).join('');
  if (path[0] === 'with' && typeof path[1] === 'number' && path[2] === 'value') {
    const escaped = parts.some((part) => part.secret !== undefined) ? plain : joinForKubelet(parts);
    return escaped === plain ? plain : bothForms + JSON.stringify({ plain, escaped });
  }
  return isBody(path) && isExpandedInManifest(path) ? joinForKubelet(parts) : plain;
}

/** Where an operation's value goes is in another field, which `compose` cannot see. So it keeps both forms of a text. */
const bothForms = '\0both forms:';

function chooseForms(value: Json, path: ConfigPath): Json {
  if (Array.isArray(value)) return value.map((inner, index) => chooseForms(inner, [...path, index]));
  if (isMap(value))
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, chooseForms(inner, [...path, key])]));
  if (typeof value !== 'string' || !value.startsWith(bothForms)) return value;
  return JSON.parse(value.slice(bothForms.length))[isExpandedInManifest(path) ? 'escaped' : 'plain'];
}

/** An operation of a JSON patch as it is sent: with `$` escaped where the kubelet would expand it. */
export function operationToSend(operation: JsonMap): JsonMap {
  if (operation.value === undefined) return operation;
  const path = String(operation.path)
    .split('/')
    .map((part) => (/^(-|\d+)$/.test(part) ? Number(part) || 0 : part));
  return { ...operation, value: chooseForms(operation.value, path) };
}

const objectSyntax: Syntax = {
  text: (path) =>
    isBody(path) ? isTextInManifest(path) : ['resource', 'namespace', 'selector', 'outputs'].includes(String(path[0])),
  file: (path) =>
    path[0] === 'manifest' && (path.length === 1 || (path.length === 2 && typeof path[1] === 'number'))
      ? 'manifest'
      : undefined,
  compose,
};

/** What the four kinds share. `grace` lets a wait read once more at its deadline, and then say what it last saw. */
export const commonMembers = { syntax: objectSyntax, grace: 5000, repeatable: true };
