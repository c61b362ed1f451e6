import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { complaints, lastConfig, prepare } from '../../../test/support/loading.ts';
import { stepContext } from '../../../test/support/step-context.ts';
import { http } from './http.ts';

const kind = http().steps.http;

async function serve(context, handle) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({
      method: request.method,
      url: request.url,
      headers: request.headers,
      body: await readText(request),
    });
    handle(response, request);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  context.onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests, server };
}

const send = (config, overrides) => kind.run(config, stepContext('/', overrides).context);
const step = (config) => `params: {v: {}}\nsteps: [{id: a, http: ${config}}]`;

test('a map is sent as JSON, and the answer is parsed without rounding', async (context) => {
  const body = '{"id": 12345678901234567890, "n": 1.5, "s": "99999999999999999999"}';
  const { url, requests } = await serve(context, (response) => response.writeHead(201).end(body));
  const outputs = await send({ url, headers: { 'X-Who': 'Zoë ✓' }, body: { note: 'a "b"\n' } });
  expect(outputs).toEqual({
    status: 201,
    body,
    json: { id: '12345678901234567890', n: 1.5, s: '99999999999999999999' },
  });
  expect(requests).toMatchObject([
    { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"note":"a \\"b\\"\\n"}' },
  ]);
  expect(Buffer.from(requests[0].headers['x-who'], 'latin1').toString()).toBe('Zoë ✓');
});

test('a status that is not expected fails with the start of the body', async (context) => {
  const { url } = await serve(context, (response) => response.writeHead(503).end('down\nfor repairs'));
  await expect(send({ url: `${url}/health?key=1` })).rejects.toMatchObject({
    code: 'failed',
    message: `GET ${url} answered 503, not 2xx`,
    details: [],
    log: ['down', 'for repairs'],
    outputs: { status: 503, body: 'down\nfor repairs' },
  });
  expect(await send({ url, expect: [200, '5xx'] })).toMatchObject({ status: 503 });
});

test.for([
  ['GET', 'failed'],
  ['POST', 'lost'],
  ['DELETE', 'lost'],
])('a %s that gets no answer is %s', async ([method, code], context) => {
  const { url } = await serve(context, (response) => response.destroy());
  await expect(send({ url, method })).rejects.toMatchObject({ code });
});

test('a POST that could not connect has failed, and is not lost', async (context) => {
  const { url, server } = await serve(context, (response) => response.end());
  await expect(send({ url: url.replace('http', 'https'), method: 'POST' })).rejects.toMatchObject({ code: 'failed' });
  await once(server.close(), 'close');
  await expect(send({ url, method: 'POST' })).rejects.toMatchObject({
    code: 'failed',
    message: expect.stringContaining('was not sent'),
  });
});

test('a POST is not sent before its checkpoint is stored, nor again after a crash', async (context) => {
  const { url, requests } = await serve(context, (response) => response.end());
  const config = { url, method: 'POST' };
  await expect(send(config, { checkpoint: () => Promise.reject(new Error('lock lost')) })).rejects.toThrow('lock lost');
  const { context: first, seen } = stepContext('/');
  await kind.run(config, first);
  const [sent, answered] = seen.checkpoints;
  await expect(send(config, { restored: sent })).rejects.toMatchObject({ code: 'lost' });
  const resumed = stepContext('/', { restored: answered });
  expect(await kind.run(config, resumed.context)).toEqual({ status: 200 });
  expect(resumed.seen.unknown).toEqual(['its runner ended before the answer was read']);
  expect(requests).toHaveLength(1);
  expect(await kind.stop(sent, first)).toMatchObject({ error: { code: 'lost' } });
  expect((await kind.stop(sent, { ...first, deadline: 0 })).error.message).toMatch(/the step timed out$/);
  expect(await kind.stop(undefined, first)).toBeUndefined();
});

test('headers follow a redirect only within their origin', async (context) => {
  const other = await serve(context, (response) => response.end('there'));
  const { url, requests } = await serve(context, (response, request) =>
    response.writeHead(302, { location: request.url === '/' ? '/next' : other.url }).end(),
  );
  expect(await send({ url, headers: { 'x-key': 'k', authorization: 'a' } })).toEqual({ status: 200, body: 'there' });
  expect(requests[1].headers['x-key']).toBe('k');
  expect(Object.keys(other.requests[0].headers).sort()).toEqual(['connection', 'host', 'user-agent']);
});

test('a POST is not redirected, and a loop of redirects ends', async (context) => {
  const { url, requests } = await serve(context, (response) => response.writeHead(307, { location: '/' }).end());
  await expect(send({ url, method: 'POST' })).rejects.toThrow('answered 307');
  expect(requests).toHaveLength(1);
  await expect(send({ url })).rejects.toThrow('answered 307');
  expect(requests).toHaveLength(12);
});

test('an endless body is not read to its end, and never given in part', async (context) => {
  const { url } = await serve(context, (response) => {
    const more = () => response.write('x'.repeat(100_000), (error) => error || more());
    more();
  });
  const { context: running, seen } = stepContext('/');
  expect(await kind.run({ url }, running)).toEqual({ status: 200 });
  expect(seen.unknown).toEqual([expect.stringContaining('512 KiB')]);
});

test('a body that is cut off fails a GET, and leaves a POST its status', async (context) => {
  const { url } = await serve(context, (response) =>
    response.writeHead(200, { 'content-length': 9 }).write('part', () => response.socket.end()),
  );
  await expect(send({ url })).rejects.toThrow('its body was cut off');
  expect(await send({ url, method: 'POST' })).toEqual({ status: 200 });
});

test.for([
  ['/services/T0/x7Kq2mPz9RtW', 'env', 'unknown'],
  ['/hooks/3f2b8c1e-77aa-4c0d-9e51-0b6d2f4a8c19', 'env', 'unknown'],
  ['/notify?token=made-up-query', 'env', 'unknown'],
  ['/notify?sig=made%2Bup%2Fquery', 'secret', 'unknown'],
  ['/services/T0/x7Kq2mPz9RtW', 'secret', 'unknown'],
  ['/health', 'env', 'kept'],
  ['/orders/42?view=order-summary', 'env', 'kept'],
  ['/release-2030/getOrderStatus/123456789012345', 'secret', 'kept'],
  ['/orders/3f2b8c1e-77aa-4c0d-9e51-0b6d2f4a8c19', 'an earlier step', 'kept'],
])('a success that repeats %s, from %s, has its outputs %s', async ([path, source, expected], context) => {
  const { url } = await serve(context, (response, request) => response.end(`got ${request.url}`));
  if (source === 'env') vi.stubEnv('TARGET', url + path);
  context.onTestFinished(() => vi.unstubAllEnvs());
  const { context: running, seen } = stepContext('/', { secrets: source === 'secret' ? { S: url + path } : {} });
  const outputs = await kind.run({ url: url + path, method: 'POST' }, running);
  expect({ outputs, unknown: seen.unknown }).toEqual(
    expected === 'kept'
      ? { outputs: { status: 200, body: `got ${path}` }, unknown: [] }
      : { outputs: { status: 200 }, unknown: ['the body repeats a token of the request'] },
  );
});

test('a URL that holds a secret is not shown', async (context) => {
  const { url } = await serve(context, (response, request) => response.writeHead(404).end(`no ${request.url}`));
  await expect(send({ url: `${url}/a%20b` }, { secrets: { S: 'a b' } })).rejects.toMatchObject({
    message: 'GET to a URL that holds a secret answered 404, not 2xx',
    details: [],
    log: [],
  });
});

test.for([
  ['POST', '/made-up-path?key=made-up-query'],
  ['POST', '/ok/made-up-path'],
  ['POST', '/drop/made-up-path'],
  ['GET', '/away/made-up-path'],
])('of %s %s, only the origin is kept or shown', async ([method, path], context) => {
  const { url } = await serve(context, (response, request) => {
    const [, first] = request.url.split('/');
    if (first === 'drop') response.destroy();
    else if (first === 'ok') response.end();
    else if (first === 'away') response.writeHead(302, { location: '/made-up-redirect' }).end();
    else response.writeHead(404).end(`no ${request.url} for ${request.headers['x-key']}`);
  });
  const reports = [];
  const { context: running, seen } = stepContext('/', { progress: (text) => reports.push(text) });
  const config = { url: url.replace('//', '//bob:made-up-basic@') + path, method, headers: { 'x-key': 'made-up-key' } };
  const ending = await kind.run(config, running).catch((error) => ({ ...error, message: error.message }));
  const all = JSON.stringify({ ending, seen, reports });
  expect({ origin: all.includes(`${method} ${url}`), tokens: all.match(/made-up-\w+/g) }).toEqual({
    origin: true,
    tokens: null,
  });
});

test('a value stays one part of a URL', async () => {
  const workflow = prepare(step(`{url: "\${{ 'http://test.invalid/api' }}/\${{ params.v }}?q=\${{ params.v }}"}`), {
    params: { v: 'a/b&c=d#' },
  });
  expect((await lastConfig(workflow)).url).toBe('http://test.invalid/api/a%2Fb%26c%3Dd%23?q=a%2Fb%26c%3Dd%23');
});

test.each([
  ['{url: "http://test.invalid", headers: {a: "${{ params.v }}"}}', 'x\r\nb: y', 'cannot hold a line break'],
  ['{url: "http://test.invalid", headers: {"a b": x}}', '', 'is not a header that a step can set'],
  ['{url: "http://test.invalid/a/${{ params.v }}"}', '..', 'would change the path'],
  [`{url: "http://test.invalid", body: '{"a": "\${{ params.v }}"}'}`, 'x', 'Write "body" as a map or list'],
  ['{url: "file:///notes"}', '', 'must be a URL that starts with http://'],
  ['{url: "http://test.invalid", expect: ok}', '', 'must be a status such as 200'],
])('%s is refused at load', async (config, v, message) => {
  expect(await complaints(prepare(step(config), { params: { v } }))).toEqual([expect.stringContaining(message)]);
});

test('a number with a leading zero in the body stays as it was typed', async () => {
  const { body } = await lastConfig(
    prepare(step('{url: "http://a.invalid", body: {zip: 01234, n: [010, 10, 0.5, 0]}}'), { set: ['v=1'] }),
  );
  expect(body).toEqual({ zip: '01234', n: ['010', 10, 0.5, 0] });
});

test.for([
  ['{url: "http://a.invalid"}', true],
  ['{url: "http://a.invalid", method: head}', true],
  ['{url: "http://a.invalid", body: {a: 1}}', false],
  ['{url: "http://a.invalid", method: PUT}', false],
  ['{url: "http://a.invalid", method: "${{ run.id }}"}', false],
])('%s is idempotent: %s', async ([config, idempotent]) => {
  const { steps } = await prepare(step(config), { set: ['v=1'] });
  expect(steps[0].idempotent).toBe(idempotent);
});

function useProxy(context, variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  context.onTestFinished(() => vi.unstubAllEnvs());
}

test('plain HTTP is handed to HTTP_PROXY, and loopback is not', async (context) => {
  const proxy = await serve(context, (response) => response.end('passed on'));
  const direct = await serve(context, (response) => response.end('direct'));
  useProxy(context, { HTTP_PROXY: proxy.url.replace('//', '//me:p%40ss@') });
  expect(await send({ url: 'http://app.test.invalid:81/a?b=c', body: 'hi' })).toEqual({
    status: 200,
    body: 'passed on',
  });
  expect(await send({ url: direct.url })).toEqual({ status: 200, body: 'direct' });
  const headers = { host: 'app.test.invalid:81', 'proxy-authorization': `Basic ${btoa('me:p@ss')}` };
  expect(proxy.requests).toMatchObject([{ url: 'http://app.test.invalid:81/a?b=c', headers, body: 'hi' }]);
});

test('HTTPS goes through a tunnel, and a POST whose tunnel is refused has failed and is not lost', async (context) => {
  const proxy = await serve(context, (response) => response.end());
  const asked = [];
  proxy.server.on('connect', ({ url }, socket) => {
    asked.push(url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  useProxy(context, { https_proxy: proxy.url });
  await expect(send({ url: 'https://app.test.invalid/a', body: 'hi' })).rejects.toMatchObject({
    code: 'failed',
    message: `POST https://app.test.invalid was not sent: the proxy ${new URL(proxy.url).host} failed: 403 Forbidden`,
  });
  expect(asked).toEqual(['app.test.invalid:443']);
});
