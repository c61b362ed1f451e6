// The kubelet goes through a container's `env` in order. `$(NAME)` sees only what comes before it, and the last of
// several namesakes wins. So a layer must neither reorder the list under it nor drop its repeats.

import { referencesIn } from './dollars.ts';
import type { EnvVar } from './job-types.ts';

const referencesOf = ({ value }: EnvVar): string[] => (typeof value === 'string' ? referencesIn(value) : []);

/**
 * A variable takes the place of its last namesake, so that what is made from it follows. One that refers to itself,
 * or to something further down, goes after that instead.
 */
export function mergeEnv(under: readonly EnvVar[], over: readonly EnvVar[]): EnvVar[] {
  const merged = [...under];
  const placeOf = (wanted: string): number => merged.findLastIndex(({ name }) => name === wanted);
  for (const [index, variable] of over.entries()) {
    const { name } = variable;
    const namesake = placeOf(name);
    const needs = Math.max(-1, ...referencesOf(variable).map(placeOf));
    const isInUse = over.slice(0, index).some((earlier) => referencesOf(earlier).includes(name));
    if (namesake < 0 || isInUse) merged.push(variable);
    else if (needs < namesake) merged[namesake] = variable;
    else merged.splice(needs + 1, 0, variable);
  }
  return merged;
}

/**
 * A base may make a variable from one that it gets through `envFrom`, and so has no place for in its list. An override
 * of that one moves up in front of the first reference, unless that would change what any of the `overridden` gets.
 */
export function hoistOverrides(merged: readonly EnvVar[], overridden: readonly string[]): EnvVar[] {
  const env = [...merged];
  for (const name of overridden) {
    const place = env.findIndex((variable) => variable.name === name);
    const firstUse = env.findIndex((variable) => referencesOf(variable).includes(name));
    const override = env[place];
    if (!override || firstUse < 0 || firstUse >= place || env.findLast((one) => one.name === name) !== override)
      continue;
    const isInTheWay = (passed: EnvVar): boolean =>
      referencesOf(override).includes(passed.name) ||
      (overridden.includes(passed.name) && referencesOf(passed).includes(name));
    if (!env.slice(firstUse, place).some(isInTheWay)) env.splice(firstUse, 0, ...env.splice(place, 1));
  }
  return env;
}

export interface DerivedVariable {
  name: string;
  /** The overridden variable that it is made from, directly or through others. */
  from: string;
  /** False if the override had to go after it, so that it keeps the base's value. */
  follows: boolean;
}

/** The variables of a merged list that the base makes from one of the `overridden`. */
export function derivedVariables(merged: readonly EnvVar[], overridden: readonly string[]): DerivedVariable[] {
  const placeOf = (wanted: string): number => merged.findLastIndex(({ name }) => name === wanted);
  const origins = new Map<string, DerivedVariable[]>();
  for (const [place, variable] of merged.entries()) {
    const { name } = variable;
    if (overridden.includes(name)) continue;
    const found = [...new Set(referencesOf(variable))].flatMap((source) =>
      overridden.includes(source)
        ? { name, from: source, follows: placeOf(source) < place }
        : (origins.get(source) ?? []).map((origin) => ({ ...origin, name })),
    );
    origins.set(name, [...new Map(found.map((origin) => [`${origin.from} ${origin.follows}`, origin])).values()]);
  }
  return [...origins.values()].flat();
}
