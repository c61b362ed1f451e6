import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream/promises';

/** The whole body as text. Rejects if it is cut short, or has more than `limit` bytes on the wire. */
export async function readBody(response: IncomingMessage, limit = Infinity): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  response.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limit) response.destroy();
  });
  await finished(response);
  const bytes = Buffer.concat(chunks);
  if (response.headers['content-encoding'] !== 'gzip') return bytes.toString();
  // The server compresses only large replies, so most processes never load this.
  const { gunzipSync } = await import('node:zlib');
  return gunzipSync(bytes, { chunkSize: 1 << 20 }).toString();
}
