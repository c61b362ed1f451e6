import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { prepare, scopeOf } from '../../../test/support/loading.ts';
import { maskStored, Secrets } from './secrets.ts';

const token = 'Zq8xW3pLk9RmT5vB';
const base64 = (text) => Buffer.from(text).toString('base64');
const messageOf = (action) => {
  try {
    action();
  } catch (error) {
    return error.message;
  }
};

test.for([
  [`${token}\n`, `dsn=app:${token}@db`, 'dsn=app:***@db'],
  ['abc\r\n', 'pin abc.', 'pin ***.'],
  [`${token}\n`, base64(token), '***'],
  [token, base64(`${token}\n`), '***'],
  ['a b/c d\n', 'x?p=a%20b%2Fc%20d', 'x?p=***'],
  [token, `\x1b[1mis Zq8x\x1b[01;31m\x1b[KW3p\x1b[m\x1b[KLk9RmT5vB!\x1b[0m`, '\x1b[1mis ***!\x1b[0m'],
  [token, `${token}\x07 Zq8xW3\bpLk9RmT5vB`, '***\x07 ***'],
  [token, `\x1b]8;;https://test.invalid/${token}\x07link`, '\x1b]8;;https://test.invalid/***\x07link'],
  ['with\x1bescape', 'a with\x1bescape', 'a ***'],
])('the secret %j is hidden in %j, in logs and in stored outputs', ([secret, text, shown]) => {
  const secrets = new Secrets({ secret });
  expect(secrets.mask(text)).toBe(shown);
  expect(maskStored(secrets.conceal({ text }))).toEqual({ text: shown });
});

test('a later step gets each form back as it was written', () => {
  const secrets = new Secrets({ token: `${token}\n` });
  const outputs = { whole: `${token}\n`, trimmed: `app:${token}@db`, encoded: [base64(token), base64(`${token}\n`)] };
  expect(secrets.reveal(secrets.conceal(outputs))).toEqual({ value: outputs, secret: true });
});

const stored = (secret, outputs) => new Secrets({ pw: secret }).conceal(outputs);

test.for([
  ['the same secret', 'postgres', { path: '/backups/postgres/1' }, { pw: 'postgres' }, undefined],
  ['one that only gained a line end', 'postgres\n', { path: '/postgres/1' }, { pw: 'postgres\r\n' }, undefined],
  ['a number', '5432', { port: 5432, text: '5432' }, { pw: '5432' }, undefined],
  ['another secret', 'postgres', { path: '/backups/postgres/1' }, { pw: token }, 'which has another value now'],
  ['another, in a key', 'postgres', { postgres: 1 }, { pw: token }, 'which has another value now'],
  ['no secret', 'postgres', { path: 'postgres' }, {}, 'which this run does not have'],
  ['colours in it', 'postgres', { path: 'post\x1b[1mgres' }, { pw: 'postgres' }, 'with control characters in it'],
])('another runner gets an output back exactly, or not at all: %s', ([, secret, outputs, later, reason]) => {
  const { value, unknown } = new Secrets(later).reveal(stored(secret, outputs));
  expect({ value, unknown }).toEqual(
    reason
      ? { value: maskStored(stored(secret, outputs)), unknown: expect.stringContaining(`"pw", ${reason}`) }
      : { value: outputs, unknown: undefined },
  );
});

const older = { dsn: 'app:\0secret:text:pw\0@db', port: '\0secret:text:pw\0' };

test('a marker of 0.2.0 still opens, and two runners store different checks of one secret', () => {
  expect(new Secrets({ pw: token }).reveal(older).value.dsn).toBe(`app:${token}@db`);
  expect(stored(token, token)).not.toBe(stored(token, token));
  expect(maskStored(stored('5432', { port: 5432 }))).toEqual({ port: '***' });
});

test('a reader keeps its fingerprint whoever stored the output, and cannot run once it is unknown', async () => {
  const { steps } = await prepare('steps: [{id: a, any: {}}, {id: b, any: "${{ steps.a.outputs }}"}]');
  const scopeWith = (outputs, pw) => {
    const { value, ...rest } = new Secrets({ pw }).reveal(outputs);
    return scopeOf({}, { step: () => ({ status: 'succeeded', outputs: value, stored: outputs, ...rest }) });
  };
  const newer = () => stored('5432', { dsn: 'app:5432@db', port: 5432 });
  const scopes = [scopeWith(older, '5432'), scopeWith(newer(), '5432'), scopeWith(newer(), token)];
  expect(new Set(scopes.map((scope) => steps[1].body.fingerprint(scope).all)).size).toBe(1);
  await expect(steps[1].body.resolve(scopes[2])).rejects.toThrow('which has another value now');
});

test.for([
  ['JSON, at its start', () => JSON.parse(`{"password": ${token}, "user": "app"}`)],
  ['JSON, just after it', () => JSON.parse(`{"list": ["${token}", oops], "user": "the application"}`)],
  ['JSON, alone', () => JSON.parse(`${token} and a good deal more text`)],
  ['YAML', () => parse(`a: b: ${'x'.repeat(63)} ${token} ${'y'.repeat(40)}`)],
])("no part of a secret is left in a parser's complaint about %s", ([, action]) => {
  const masked = new Secrets({ token }).mask(messageOf(action));
  const pieces = [...token].map((_, at) => token.slice(at, at + 3)).filter((piece) => piece.length === 3);
  expect(pieces.filter((piece) => masked.includes(piece))).toEqual([]);
});

test('words that a secret happens to hold stay, away from a cut', () => {
  const secrets = new Secrets({ dsn: 'postgres://app:pw@orders-db/orders' });
  const line = 'connecting to postgres on orders-db, as app...';
  expect(secrets.mask(line)).toBe(line);
});
