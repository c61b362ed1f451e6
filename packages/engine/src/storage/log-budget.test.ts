import { expect, test } from 'vitest';
import { budgetBytes, tailOf, withinBudget } from './log-budget.ts';

const numbered = (count, width = 1) => Array.from({ length: count }, (_, n) => String(n).padEnd(width, '.'));
const log = (uid, path, lines, more) => ({ run: uid, uid, key: `${path}-${more?.round}`, path, lines, ...more });
const bytes = (logs) => Buffer.byteLength(JSON.stringify(logs)) - 1;

test('a tail is bounded in lines and in length', () => {
  expect(tailOf(numbered(150))).toEqual(numbered(150).slice(50));
  expect(tailOf(numbered(50, 1000))).toEqual(numbered(50, 1000).slice(34));
});

test('many rounds keep their first and their last, and push out no other step', () => {
  const rounds = numbered(10_000).map((_, n) => log('r', 'backfill', ['batch'], { round: n + 1 }));
  const [migrate, first, ...last] = withinBudget([log('r', 'migrate', ['done']), ...rounds]);
  expect({ migrate: migrate.path, first, last }).toEqual({
    migrate: 'migrate',
    first: rounds[0],
    last: rounds.slice(-19),
  });
});

test('the oldest logs are cut short before any goes, and a failure keeps the lines that it shows', () => {
  const logs = numbered(60).map((n) => log(`run-${n}`, 'a', numbered(100, 100), n === '1' && { shown: ['why'] }));
  const kept = withinBudget(logs);
  expect({ count: kept.length, oldest: kept[0].lines, failure: kept[1], newest: kept.at(-1) }).toEqual({
    count: 60,
    oldest: logs[0].lines.slice(-10),
    failure: { ...logs[1], lines: [] },
    newest: logs.at(-1),
  });
  expect(bytes(kept)).toBeLessThanOrEqual(budgetBytes);
});

test('older runs go first, and a run that is too large alone keeps its first logs and its last', () => {
  const fleet = numbered(2000).map((n) => log('new', `t[${n}]`, numbered(10, 100).fill('ü\u0001'.repeat(50))));
  const kept = withinBudget([log('old', 'a', ['x']), ...fleet]);
  expect(kept).toEqual([...fleet.slice(0, 20), ...fleet.slice(20 - kept.length)]);
  expect(bytes(kept)).toBeLessThanOrEqual(budgetBytes);
  expect(bytes(kept)).toBeGreaterThan(0.98 * budgetBytes);
});
