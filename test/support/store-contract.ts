import { firstValueFrom, mergeMap, skipWhile } from 'rxjs';
import { expect, test } from 'vitest';

const signal = new AbortController().signal;
const kinds = ['lock', 'history', 'run', 'segment', 'once', 'requests', 'logs'];
const text = (value) => JSON.stringify({ format: 1, data: value });

/** What every store must do. `open(context)` gives a function that opens one empty store, as often as it is called. */
export function storeContract(open) {
  test.for(kinds)('a %s record is written only if it is as it was read', async (kind, context) => {
    const store = (await open(context))();
    const name = { kind, group: 'orders', key: 'a' };
    expect(await store.read(name, signal)).toBeUndefined();
    const first = await store.write(name, text('one'), undefined, signal);
    expect(await store.read(name, signal)).toEqual({ text: text('one'), version: first });
    expect(await store.write(name, text('other'), undefined, signal)).toBeUndefined();
    const second = await store.write(name, text('two'), first, signal);
    await store.write(name, text('three'), second, signal);
    expect(await store.write(name, text('stale'), first, signal)).toBeUndefined();
    expect((await store.read(name, signal)).text).toBe(text('three'));
  });

  test('a removal is conditional, and no old version comes back to life', async (context) => {
    const store = (await open(context))();
    const name = { kind: 'run', group: 'orders', key: 'a' };
    const first = await store.write(name, text(1), undefined, signal);
    const second = await store.write(name, text(2), first, signal);
    await store.remove(name, first, signal);
    expect((await store.read(name, signal)).version).toBe(second);
    await store.remove(name, second, signal);
    await store.remove(name, undefined, signal);
    expect(await store.write(name, text(3), second, signal)).toBeUndefined();
    expect(await store.read(name, signal)).toBeUndefined();
    expect(await store.write(name, text(4), undefined, signal)).toBeDefined();
    expect(await store.write(name, text(5), first, signal)).toBeUndefined();
  });

  test('of writers that race from one version, one wins', async (context) => {
    const another = await open(context);
    const name = { kind: 'lock', group: 'orders' };
    let version;
    for (let round = 0; round < 5; round++) {
      const writes = [0, 1, 2, 3, 4].map((writer) => another().write(name, text([round, writer]), version, signal));
      const winners = (await Promise.all(writes)).filter((result) => result !== undefined);
      expect(winners).toHaveLength(1);
      [version] = winners;
    }
  });

  test('any names stay apart, and any text up to the limit comes back', async (context) => {
    const store = (await open(context))();
    const words = ['a', 'A', '../é b/', 'x'.repeat(253), `${'x'.repeat(252)}y`];
    const names = words.flatMap((word) => [
      { kind: 'once', group: word },
      { kind: 'once', group: 'a', key: word },
    ]);
    const texts = names.map((_, index) => text(index === 0 ? 'é'.repeat(499_000) : `\0\u2028${index}`));
    for (const [index, name] of names.entries()) await store.write(name, texts[index], undefined, signal);
    const read = await Promise.all(names.map(async (name) => (await store.read(name, signal))?.text));
    expect(read).toEqual(texts);
  });

  test('a list gives the records of a kind or a group with their names, and can remove them', async (context) => {
    const store = (await open(context))();
    const names = [
      { kind: 'history', group: 'Orders DB' },
      { kind: 'history', group: 'orders db' },
      { kind: 'lock', group: 'Orders DB' },
      { kind: 'once', group: 'Orders DB', key: 'é/1' },
    ];
    expect(await store.list({}, signal)).toEqual([]);
    for (const [index, name] of names.entries()) await store.write(name, text(index), undefined, signal);
    const found = async (query) => (await store.list(query, signal)).sort((a, b) => (a.text < b.text ? -1 : 1));
    expect((await found({})).map(({ name }) => name)).toEqual(names);
    expect((await found({ kind: 'history' })).map(({ group }) => group)).toEqual(['Orders DB', 'orders db']);
    expect(await found({ kind: 'once', group: 'Orders DB' })).toMatchObject([
      { ...(await store.read(names[3], signal)), namespace: store.namespace, place: store.locate(names[3]).place },
    ]);
    for (const record of await found({ group: 'Orders DB' })) await record.remove(signal);
    expect((await found({})).map(({ name }) => name)).toEqual([names[1]]);
  });

  test('a reader hears of a change', async (context) => {
    const another = await open(context);
    const [reader, writer] = [another(), another()];
    const name = { kind: 'run', group: 'orders', key: 'a' };
    const seen = reader.changes(name).pipe(
      mergeMap(async () => {
        const record = await reader.read(name, signal);
        if (!record) await writer.write(name, text('news'), undefined, signal);
        return record;
      }),
      skipWhile((record) => !record),
    );
    expect((await firstValueFrom(seen)).text).toBe(text('news'));
  });
}
