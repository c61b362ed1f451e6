import { expect, test } from 'vitest';
import { ServerClock } from './server-clock.ts';

const hour = 3_600_000;
const noon = Date.UTC(2030, 0, 1, 12);
/** A reply that the server stamps `at` milliseconds after noon by the local clock. */
const reply = (ahead, at, { out = 5, back = 5 } = {}) => [
  new Date(noon + at + ahead).toUTCString(),
  noon + at - out,
  noon + at + back,
];

test.for([
  ['no reply', [], 0],
  ['no header', [[undefined, noon, noon]], 0],
  ['a right clock', [reply(0, 999), reply(0, 2000)], 0],
  ['less than the header can show', [reply(600, 400), reply(600, 1399)], 0],
  ['a reply that took an hour', [reply(0, 0, { back: hour })], 0],
  ['a request that took an hour', [reply(0, 0, { out: hour })], 0],
  ['a server that is ahead', [reply(hour, 700), reply(hour, 2000)], hour - 5],
  ['a server that is behind', [reply(-hour, 300), reply(-hour, 1999)], 6 - hour],
  ['a slow reply after a quick one', [reply(hour, 0), reply(hour, 1000, { back: 60_000 })], hour - 5],
  ['a clock that was put right', [reply(hour, 0), reply(0, 1000)], 0],
])('%s', ([, replies, offset]) => {
  const clock = new ServerClock();
  for (const one of replies) clock.note(...one);
  expect(clock.offset).toBe(offset);
});
