// An error page often repeats the request, whose URL and headers may hold a token.
import type { HttpRequest } from '@kubestep/base';

/** Anything shorter is too common to hide, and no token. */
const shortestHidden = 8;

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Hides each part of the URL behind its origin, and each word of a header that is no plain description. */
export function withoutEcho(text: string, requests: readonly HttpRequest[]): string {
  const parts = requests.flatMap(({ url, headers }) => [
    url.password,
    url.username,
    ...`${url.pathname}${url.search}`.split(/[/?&=;]/),
    ...Object.entries(headers).flatMap(([name, value]) =>
      /^(accept|content-|user-agent)/.test(name) ? [] : value.split(/[\s=;,]/),
    ),
  ]);
  return [...new Set([...parts, ...parts.map(decoded)])]
    .filter((part) => part.length >= shortestHidden)
    .sort((a, b) => b.length - a.length)
    .reduce((hidden, part) => hidden.replaceAll(part, '***'), text);
}
