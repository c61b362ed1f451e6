// Reads the workflow files that `uses` names.

import { realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '@kubestep/base';
import { holdsExpression } from '../expression/template.ts';
import type { FileTotals } from '../files/file-tree.ts';
import { ReferredFiles } from '../files/referred-files.ts';
import { Fields } from '../format/fields.ts';
import { workflowFields } from '../format/keys.ts';
import { limits } from '../limits.ts';
import { declareParams } from '../params/declare.ts';
import { findPackage, isPluginFile } from '../plugins/import.ts';
import { addListedPlugins } from '../plugins/registry.ts';
import type { SecretParam } from '../prepared.ts';
import { Problem, Problems } from '../source/problems.ts';
import { quote, type Span } from '../source/span.ts';
import { readSource } from '../source/text.ts';
import { child } from '../source/tree.ts';
import { readArguments } from '../steps/arguments.ts';
import { innerScope, readBlock } from '../steps/block.ts';
import type { StepDeclaration } from '../steps/declarations.ts';
import { milliseconds, readDefaults } from '../steps/defaults.ts';
import type { StepLoadContext, Surroundings, UsedBlock } from '../steps/step-load-context.ts';
import { digestOf } from './digest.ts';
import { checkTop, parseTop } from './document.ts';

/** What a used file must agree with, where that is known. */
export interface RunSettings {
  name: string | undefined;
  lock: string | boolean | undefined;
  context: string | undefined;
}

/** The files that one workflow uses, directly or not. */
export class UsedFiles {
  readonly digests: string[] = [];
  /** Absolute paths, with those of the files that they refer to. */
  readonly paths: string[] = [];
  /** The secret params that come from the environment, by `$NAME`. */
  readonly secrets: Record<string, string> = {};
  readonly secretParams = new Map<string, SecretParam>();
  readonly #settings: RunSettings;
  readonly #totals: FileTotals;
  /** The real paths of the files that are being read, outermost first. */
  readonly #open: string[];

  constructor(settings: RunSettings, totals: FileTotals, topFile: string) {
    this.#settings = settings;
    this.#totals = totals;
    this.#open = [topFile];
  }

  readonly use: StepLoadContext['use'] = async (step, around, loading) => {
    const node = step.fields.entry('uses')?.value;
    if (node && holdsExpression(node)) return loading.problems.add(node.span, '"uses" names one file, with no ${{ }}');
    const specifier = step.fields.fixed('uses');
    if (!node || specifier === undefined || loading.counted.steps > limits.steps) return undefined;
    // Until the plugins are known, `uses` may be the kind of one, and its value no file at all.
    const found = await locate(specifier, node.span, loading.files.directory).catch(
      (loading.registry.imports ? loading.problems : new Problems()).caught,
    );
    if (!found) return undefined;
    if (this.#open.includes(found.real)) {
      return loading.problems.add(node.span, `"uses" goes round in a cycle: ${found.name} is being used already`);
    }
    this.#open.push(found.real);
    const block = await this.#read(found, node.span, step, around, loading).catch(loading.problems.caught);
    this.#open.pop();
    return block;
  };

  async #read(
    { path, name }: Found,
    usedAt: Span,
    step: StepDeclaration,
    around: Surroundings,
    outside: StepLoadContext,
  ): Promise<UsedBlock | undefined> {
    const { problems, registry } = outside;
    const source = await readSource(path, name, usedAt);
    source.usedAt = usedAt;
    const root = parseTop(source, problems);
    if (!root) return undefined;
    const fields = new Fields(root, workflowFields, 'the workflow', source.span(root.span.start), problems);
    if (!checkTop(root, fields, problems)) return undefined;
    const directory = dirname(path);
    const declared = declareParams(child(root, 'params'), problems);
    const params = readArguments(step, declared, around.allowed ?? { place: '"with"' }, outside);
    for (const { secret, env, default: fallback } of declared.values()) {
      if (!secret || env === undefined) continue;
      this.secretParams.set(env, { name: `$${env}`, env, default: fallback });
      const value = outside.inputs.env[env];
      if (value) this.secrets[`$${env}`] = value;
    }
    const knownPlugins = registry.files.length;
    await addListedPlugins(registry, fields.list('plugins'), directory, problems);
    const pluginFiles = registry.files.slice(knownPlugins);
    const base = { problems, inputs: { ...outside.inputs, params, position: undefined }, compiled: new Map() };
    const files = new ReferredFiles(directory, name, this.#totals);
    const defaults = readDefaults(fields.entry('defaults'), fields.span, registry, base);
    const loading = { ...outside, ...base, files, defaults, filePrefix: outside.prefix };
    this.#requireSameRun(fields, loading);
    const usedName = fields.setting('name', { ...base, problems: new Problems(), compiled: new Map() });
    const timeout = milliseconds(fields.setting('timeout', loading));
    const block = await readBlock(
      fields,
      { ...around, allowed: undefined, scopes: around.scopes.map(innerScope) },
      loading,
    );
    this.paths.push(path, ...files.paths);
    if (problems.size === 0 && registry.imports) {
      const digest = await digestOf({ root, directory, params: declared, files, pluginFiles, usedDigests: [] });
      this.digests.push(`${this.digests.length} ${digest}`);
    }
    return { ...block, timeout, usedName };
  }

  #requireSameRun(fields: Fields<typeof workflowFields>, loading: StepLoadContext): void {
    const { name, lock = true, context } = this.#settings;
    const ofRun = { lock: lock === true ? name : lock, context };
    for (const key of ['lock', 'context'] as const) {
      const value = fields.setting(key, loading);
      const isUnknown = ofRun[key] === undefined && loading.inputs.partial;
      if (value === undefined || value === ofRun[key] || isUnknown || (value === true && lock !== false)) continue;
      const theirs = ofRun[key] === undefined ? 'names none' : `has ${JSON.stringify(ofRun[key])}`;
      loading.problems.add(
        fields.entry(key)?.value.span,
        `this file wants the ${key} ${JSON.stringify(value)}, and the workflow that uses it ${theirs}. One run has one ${key}.`,
      );
    }
  }
}

interface Found {
  path: string;
  real: string;
  /** For messages. */
  name: string;
}

async function locate(specifier: string, span: Span, directory: string): Promise<Found> {
  let path = resolve(directory, specifier);
  try {
    if (!isPluginFile(specifier)) path = fileURLToPath(findPackage(specifier, directory, 'a used file'));
  } catch (error) {
    throw new Problem(span, `cannot use ${quote(specifier)}: ${messageOf(error).split('\n')[0]}`);
  }
  const name =
    isPluginFile(specifier) && !isAbsolute(specifier) ? join(dirname(span.source.file), specifier) : specifier;
  const stats = await stat(path).catch(() => undefined);
  // Opening a named pipe would wait for a writer.
  if (stats && !stats.isFile() && !stats.isDirectory())
    throw new Problem(span, `cannot read ${name}: it is not a regular file`);
  // This fails with the cause.
  if (!stats?.isFile()) await readSource(path, name, span);
  return { path, real: await realpath(path), name };
}
