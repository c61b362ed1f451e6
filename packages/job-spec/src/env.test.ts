import fc from 'fast-check';
import { expect, test } from 'vitest';
import { expandDollars } from './dollars.ts';
import { derivedVariables, hoistOverrides, mergeEnv } from './env.ts';

const list = (text) => text.split(' ').map((pair) => ({ name: pair.split('=')[0], value: pair.split('=')[1] }));

/** What the kubelet gives the container. */
function seen(env) {
  const variables = new Map();
  for (const { name, value } of env) variables.set(name, expandDollars(value, variables));
  return Object.fromEntries(variables);
}

test.each([
  ['repeats keep their order', 'URL=file HOST=db URL=pg:$(HOST)', 'V=1', { URL: 'pg:db', HOST: 'db', V: '1' }],
  ['an override beats every repeat', 'A=1 B=$(A) A=2', 'A=3', { A: '3', B: '1' }],
  ['what is made from an override follows it', 'HOST=db URL=pg:$(HOST)', 'HOST=main', { HOST: 'main', URL: 'pg:main' }],
  ['an override sees what comes after its namesake', 'A=1 B=2', 'A=$(B)', { A: '2', B: '2' }],
  ['an override can add to itself', 'A=1 B=$(A)', 'A=$(A)+', { A: '1+', B: '1+' }],
  ['a value can be saved before it is overridden', 'A=1', 'OLD=$(A) A=2', { A: '2', OLD: '1' }],
  ['an escaped reference is none', 'A=1 B=$(A)', 'A=$$(B)', { A: '$(B)', B: '$(B)' }],
])('%s', (_, under, over, expected) => expect(seen(mergeEnv(list(under), list(over)))).toEqual(expected));

test('adding variables changes none of the base', () => {
  const value = fc.constantFrom('1', '2', '$(A)', '$(B)x', '$(NEW)');
  const base = fc.array(fc.record({ name: fc.constantFrom('A', 'B', 'C'), value }));
  fc.assert(
    fc.property(base, value, (under, added) => {
      expect(seen(mergeEnv(under, [{ name: 'NEW', value: added }]))).toMatchObject(seen(under));
    }),
    { seed: 1 },
  );
});

test('a variable that cannot follow an override is told from one that does', () => {
  const merged = mergeEnv(list('HOST=db DB=a URL=$(HOST)/$(DB)'), list('HOST=main T=x DB=$(T)'));
  expect(derivedVariables(merged, ['HOST', 'T', 'DB'])).toEqual([
    { name: 'URL', from: 'HOST', follows: true },
    { name: 'URL', from: 'DB', follows: false },
  ]);
});

test.each([
  ['from envFrom', 'URL=pg:$(DB) DSN=$(URL)', 'DB=scratch', { URL: 'pg:scratch', DSN: 'pg:scratch' }, []],
  ['that the base sets further down', 'URL=pg:$(DB) DB=orders', 'DB=scratch', { URL: 'pg:scratch' }, []],
  ['made from one further up', 'N=1 URL=pg:$(DB)', 'DB=db$(N)', { URL: 'pg:db1' }, []],
  ['made from one further down', 'URL=pg:$(DB) DSN=$(URL) N=1', 'DB=db$(N)', { DB: 'db1' }, ['URL', 'DSN']],
  ['whose old value the step saves', 'URL=pg:$(DB)', 'OLD=$(DB) DB=scratch', { OLD: '$(DB)' }, ['URL']],
  ['that the base sets twice', 'DB=a URL=pg:$(DB) DB=b', 'DB=scratch', { URL: 'pg:a' }, ['URL']],
  ['whose use is overridden too', 'URL=pg:$(DB) N=1', 'DB=db$(N) URL=$(DB)', { URL: 'db1' }, []],
])('an override of a variable %s is followed, or is known not to be', (_, under, over, values, stale) => {
  const names = list(over).map(({ name }) => name);
  const env = hoistOverrides(mergeEnv(list(under), list(over)), names);
  const left = derivedVariables(env, names).flatMap(({ name, follows }) => (follows ? [] : name));
  expect({ values: seen(env), stale: left }).toMatchObject({ values, stale });
});
