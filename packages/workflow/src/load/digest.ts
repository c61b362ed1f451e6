import { readFile } from 'node:fs/promises';
import { relative, sep } from 'node:path';
import type { Json } from '@kubestep/base';
import type { ConfigPath } from '../contract/plugin.ts';
import { contentHash, sha256 } from '../files/content-hash.ts';
import type { ReferredFiles } from '../files/referred-files.ts';
import type { Param } from '../params/declare.ts';
import type { Node } from '../source/tree.ts';

interface Content {
  root: Node;
  directory: string;
  params: ReadonlyMap<string, Param>;
  files: ReferredFiles;
  pluginFiles: readonly string[];
  /** Those of the files that it uses. */
  usedDigests: readonly string[];
}

/** The same for two workflows that mean the same, however they are laid out and wherever they are. */
export async function digestOf(content: Content): Promise<string> {
  const { root, directory, params, files, pluginFiles, usedDigests } = content;
  const meaningless = ([section, name, key, ...deeper]: ConfigPath): boolean => {
    if (name === undefined) return section === 'description' || section === '$schema' || isExtension(section);
    if (key === undefined) return section === 'defaults' && isExtension(name);
    if (deeper.length > 0 || section === 'defaults') return false;
    const unstored = key === 'description' || (key === 'default' && params.get(String(name))?.secret === true);
    return isExtension(key) || (section === 'params' && unstored);
  };
  const name = (path: string): string => relative(directory, path).split(sep).join('/');
  const parts = [
    ...[...files.yaml].map(([path, { documents }]) => [name(path), documents.map((node) => canonical(node))]),
    ...[...files.shipped].map(([path, shipped]) => [
      name(path),
      shipped.map((file) => [file.path, contentHash(file.content)]),
    ]),
    ...[...files.inputs].map(([path, hashes]) => [name(path), hashes]),
    ...(await Promise.all(pluginFiles.map(async (path) => [name(path), contentHash(await readFile(path))]))),
    ...usedDigests,
  ];
  const texts = parts.map((part) => JSON.stringify(part)).sort();
  return sha256(JSON.stringify([canonical(root, meaningless), texts]));
}

const isExtension = (key: unknown): boolean => typeof key === 'string' && key.startsWith('x-');

function canonical(node: Node, skip?: (path: ConfigPath) => boolean, path: ConfigPath = []): Json {
  if (node.type === 'list') return node.items.map((item, index) => canonical(item, skip, [...path, index]));
  if (node.type === 'scalar') {
    if (node.expression !== undefined) return { expression: node.expression };
    // Where text is wanted, 1.10 and 1.1 differ.
    return node.value === null || String(node.value) === node.text ? node.value : { typed: node.text };
  }
  const entries = [...node.entries].filter(([key]) => !skip?.([...path, key])).sort(([a], [b]) => (a < b ? -1 : 1));
  return { map: entries.map(([key, { value }]) => [key, canonical(value, skip, [...path, key])]) };
}
