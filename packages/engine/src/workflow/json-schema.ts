import { z } from 'zod';
import type { Json } from '../json.ts';
import type { Plugin } from '../plugin.ts';
import { jsonSchemaOf } from './config/kind-schema.ts';
import { bodyFields, finallyFields, identifier, paramFields, stepFields, workflowFields } from './definitions.ts';
import { Registry } from './plugins/registry.ts';
import { Problems } from './source/problems.ts';
import { isJsonMap, type JsonMap } from './source/tree.ts';

const reference = (name: string): JsonMap => ({ $ref: `#/definitions/${name}` });
const extensions = { '^x-': { description: 'Ignored. A place for YAML anchors.' } };

/** The JSON Schema (draft 7) of workflow files that use these plugins, for editors. */
export function workflowJsonSchema(plugins: readonly Plugin[]): JsonMap {
  const problems = new Problems();
  const registry = new Registry();
  for (const plugin of plugins) registry.add(plugin, problems);
  problems.throwIfAny();

  const definitions: JsonMap = { expression: { type: 'string', pattern: '\\$\\{\\{' } };
  const kinds: JsonMap = {};
  for (const [name, { kind }] of registry.kinds) {
    const { $schema: _, ...schema } = jsonSchemaOf(kind.schema);
    // Any key may come from `defaults`, and so may the whole config.
    const config = loosen(
      { ...schema, ...(schema.properties && { patternProperties: extensions }) },
      `kind-${name}`,
      false,
    );
    definitions[`kind-${name}`] = config;
    const description = schema.description ?? `A step of the kind ${name}.`;
    kinds[name] = { description, anyOf: [reference(`kind-${name}`), reference('expression'), { type: 'null' }] };
  }

  const phase = (key: 'undo' | 'cleanup'): JsonMap => ({
    description: stepFields[key].description ?? '',
    allOf: [reference('body')],
  });
  const step = { ...describe(finallyFields, ['id', 'needs']), ...kinds };
  definitions.body = map({ ...describe(bodyFields), ...kinds });
  definitions.step = map({ ...step, undo: phase('undo'), cleanup: phase('cleanup') }, ['id']);
  definitions.finallyStep = map(step, ['id']);

  const top = describe(workflowFields, ['version', 'plugins', 'params', 'defaults', 'steps', 'finally']);
  const extend = (key: string, more: JsonMap): JsonMap => ({ [key]: { ...(top[key] as JsonMap), ...more } });
  const param = { ...map(describe(paramFields, Object.keys(paramFields))), type: ['object', 'null'] };
  const properties = {
    ...top,
    ...extend('params', { propertyNames: convert(identifier), additionalProperties: param }),
    ...extend('defaults', { allOf: [reference('body')] }),
    ...extend('steps', { items: reference('step') }),
    ...extend('finally', { items: reference('finallyStep') }),
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'kubestep workflow',
    ...map(properties, ['version', 'name', 'steps']),
    definitions: { ...definitions, ...openToPlugins(definitions) },
    // A file that lists plugins of its own may use kinds that this schema does not know.
    if: { required: ['plugins'] },
    else: { properties: { steps: closed('step'), finally: closed('finallyStep'), defaults: reference('closed-body') } },
  };
}

const closed = (name: string): JsonMap => ({ items: reference(`closed-${name}`) });

function openToPlugins(definitions: JsonMap): JsonMap {
  return Object.fromEntries(
    ['body', 'step', 'finallyStep'].flatMap((name) => {
      const { additionalProperties: _, ...open } = definitions[name] as JsonMap;
      const keys = Object.keys(open.properties as JsonMap);
      const inner = (key: string): Json => (key === 'undo' || key === 'cleanup' ? reference('closed-body') : true);
      return [
        [name, open],
        [`closed-${name}`, map(Object.fromEntries(keys.map((key) => [key, inner(key)])))],
      ];
    }),
  );
}

function map(properties: JsonMap, required: string[] = []): JsonMap {
  const needed = required.length > 0 && { required };
  return { type: 'object', properties, ...needed, patternProperties: extensions, additionalProperties: false };
}

function convert(definition: z.ZodType): JsonMap {
  const { $schema: _, ...schema } = z.toJSONSchema(definition, { target: 'draft-7', io: 'input' });
  return schema as JsonMap;
}

/** The keys named as `fixed` take no expression. */
function describe(fields: Record<string, z.ZodType>, fixed: string[] = []): JsonMap {
  return Object.fromEntries(
    Object.entries(fields).map(([key, definition]) => {
      const schema = convert(definition);
      if (schema.additionalProperties === false) schema.patternProperties = extensions;
      return [key, fixed.includes(key) ? schema : orExpression(loosen(schema, '', true))];
    }),
  );
}

function orExpression(schema: Json): Json {
  if (!isJsonMap(schema) || Object.keys(schema).length === 0) return schema;
  const { description, ...rest } = schema;
  if (Array.isArray(rest.type) && rest.type.includes('string') && Object.keys(rest).length === 1) return schema;
  return { ...(description !== undefined && { description }), anyOf: [rest, reference('expression')] };
}

/** Allows what the loader does before a schema sees a value: expressions, and plain numbers where text is wanted. */
function loosen(schema: Json, home: string, complete: boolean): Json {
  if (!isJsonMap(schema)) return schema;
  const inner = (value: Json, whole = complete): Json => orExpression(loosen(value, home, whole));
  const members = (value: Json, each: (member: Json) => Json): Json =>
    isJsonMap(value) ? Object.fromEntries(Object.entries(value).map(([key, member]) => [key, each(member)])) : value;
  const entries = Object.entries(schema).flatMap(([key, value]): [string, Json][] => {
    if (key === 'required' && !complete) return [];
    if (key === 'type' && value === 'string' && !schema.enum && !('const' in schema)) {
      return [[key, ['string', 'number', 'boolean']]];
    }
    if (key === '$ref' && typeof value === 'string') return [[key, value.replace(/^#/, `#/definitions/${home}`)]];
    if (key === 'properties') return [[key, members(value, inner)]];
    if (key === 'definitions') return [[key, members(value, (member) => loosen(member, home, false))]];
    if (key === 'additionalProperties') return [[key, inner(value)]];
    // An item of a list is written whole in one place.
    if (key === 'items')
      return [[key, Array.isArray(value) ? value.map((item) => inner(item, true)) : inner(value, true)]];
    if (['anyOf', 'oneOf', 'allOf'].includes(key) && Array.isArray(value)) {
      return [[key === 'allOf' ? key : 'anyOf', value.map((branch) => loosen(branch, home, complete))]];
    }
    return [[key, value]];
  });
  return Object.fromEntries(entries);
}
