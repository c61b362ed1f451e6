import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Cursor } from './cursor.ts';
import { LineSplitter, longestLine, normalTime } from './lines.ts';

const at = (milliseconds) => normalTime(new Date(1e12 + milliseconds).toISOString());

test('chunks may be cut anywhere', () => {
  const line = fc.string({ unit: 'binary' }).map((text) => text.replaceAll('\n', ''));
  const check = (texts, size) => {
    const bytes = Buffer.from(texts.map((text) => `${at(0)} ${text}\n`).join(''));
    const splitter = new LineSplitter();
    const entries = [];
    for (let start = 0; start < bytes.length; start += size)
      entries.push(...splitter.push(bytes.subarray(start, start + size)));
    expect(entries.map(({ text }) => text)).toEqual(texts);
  };
  fc.assert(fc.property(fc.array(line), fc.integer({ min: 1, max: 50 }), check), { seed: 1 });
});

test('an overlong line comes in pieces, with no character broken', () => {
  const text = '€'.repeat(longestLine / 2);
  const entries = new LineSplitter().push(Buffer.from(`${at(0)} ${text}\n${at(1)} next\n`));
  expect(entries.map(({ time }) => time)).toEqual([at(0), at(0), at(1)]);
  expect(entries[0].text + entries[1].text === text).toBe(true);
});

test('the stamps that an old kubelet puts inside a long line are removed, and no others', () => {
  const part = 'x'.repeat(16_384);
  const [entry] = new LineSplitter().push(Buffer.from(`${at(5)} ${part}${at(6)} ${part}${at(1)} quoted\n`));
  expect(entry.text).toBe(`${part}${part}${at(1)} quoted`);
});

test('a time in any zone becomes UTC with nine decimals', () => {
  expect(normalTime('2025-01-01T01:00:00.5+02:00')).toBe('2024-12-31T23:00:00.500000000Z');
  expect(normalTime('2025-13-45T01:00:00Z')).toBeUndefined();
});

test('reads that are cut anywhere deliver each line once, though times repeat and stray out of order', () => {
  const lines = fc.array(fc.record({ gap: fc.constantFrom(0, 2, 400, 998), stray: fc.boolean() }), { maxLength: 40 });
  const check = (plan, cuts) => {
    let clock = 1000;
    const log = plan.map(({ gap, stray }, index) => {
      clock += gap;
      return { index, time: at(stray && gap === 2 ? clock - 3 : clock) };
    });
    const cursor = new Cursor();
    const delivered = [];
    for (const cut of [...cuts, Infinity]) {
      const since = normalTime(cursor.rewind() ?? '') ?? '';
      const served = log.filter(({ time }) => time >= since).slice(0, cut);
      delivered.push(...served.filter(({ time }) => cursor.admit(time)));
    }
    expect(delivered).toEqual(log);
  };
  fc.assert(fc.property(lines, fc.array(fc.nat(12)), check), { seed: 1, numRuns: 500 });
});

test('after a rotation, newer lines are not skipped in place of the missing ones', () => {
  const cursor = new Cursor();
  for (const time of [at(1), at(1)]) cursor.admit(time);
  cursor.rewind();
  expect(cursor.admit(at(2))).toBe(true);
});
