// Both deciders are watched through whole histories: what they are given is the same afterwards.
import { serialize } from 'node:v8';
import { expect, test, vi } from 'vitest';
import { generate } from '../../../../test/support/histories/generator.ts';
import { play } from '../../../../test/support/histories/play.ts';

const calls = vi.hoisted(() => ({ decide: [], planCommand: [] }));

function watched(name, module, stateOf) {
  return {
    ...module,
    [name](given, ...more) {
      const before = serialize(stateOf(given));
      const answer = module[name](given, ...more);
      calls[name].push(serialize(stateOf(given)).equals(before));
      return answer;
    },
  };
}

vi.mock('./decide.ts', async (original) => watched('decide', await original(), (node) => node));
vi.mock('../plan/plan.ts', async (original) =>
  watched('planCommand', await original(), ({ stored }) => [stored.runs, stored.history]),
);

test('deciding changes nothing that it is given', async () => {
  for (let number = 0; number < 8; number++) expect((await play(generate(7, number).events)).fault).toBeUndefined();
  for (const results of Object.values(calls))
    expect({ isWatched: results.length > 20, hasChanged: results.includes(false) }).toEqual({
      isWatched: true,
      hasChanged: false,
    });
});
