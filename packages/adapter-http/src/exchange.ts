import { type IncomingMessage, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';

export interface Request {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body: Buffer | undefined;
}

/**
 * Sends one request on a connection of its own, and gives the answer once its headers are in. Nothing is sent until
 * the connection stands and `beforeSending` has resolved, which is what fetch() cannot promise.
 */
export function exchange(
  { url, method, headers, body }: Request,
  signal: AbortSignal,
  beforeSending: () => Promise<void>,
): Promise<IncomingMessage> {
  const secure = url.protocol === 'https:';
  return new Promise((resolve, reject) => {
    const request = (secure ? secureRequest : plainRequest)(url, { method, headers, signal, agent: false });
    if (body) request.setHeader('content-length', body.length);
    request.on('error', reject).on('response', resolve);
    request.on('close', () => reject(new Error('the connection was closed')));
    request.on('socket', (socket) =>
      socket.once(secure ? 'secureConnect' : 'connect', () =>
        beforeSending().then(
          () => request.end(body),
          (error: Error) => request.destroy(error),
        ),
      ),
    );
  });
}

/** The body, or undefined once it is longer than the limit. */
export async function readBody(response: IncomingMessage, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
