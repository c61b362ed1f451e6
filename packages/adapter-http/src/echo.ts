// A reply often repeats the request, whose URL and headers may hold a token.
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

/** Each part of the URL behind its origin, and each word of a header that is no plain description. Longest first. */
function partsOf(requests: readonly HttpRequest[]): string[] {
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
    .sort((a, b) => b.length - a.length);
}

export const withoutEcho = (text: string, requests: readonly HttpRequest[]): string =>
  partsOf(requests).reduce((hidden, part) => hidden.replaceAll(part, '***'), text);

const credentialName = /token|secret|passw|credential|(key|pass|auth|authorization|sig|signature)$/i;

/** Not words, as `order-status`, `getOrderStatus` and `release-2030` are, and no plain number. */
function looksRandom(part: string): boolean {
  const isWord = (piece: string): boolean => /^(\d+|[A-Z]?[a-z]{1,15}([A-Z][a-z]{2,15})*\d*)?$/.test(piece);
  return part.length >= 12 && !part.split(/[-_.]/).every(isWord);
}

/** The values that the request itself calls credentials. */
const namedCredentials = ({ url, headers }: HttpRequest): string[] => [
  url.password,
  ...[...url.searchParams, ...Object.entries(headers)].flatMap(([name, value]) =>
    credentialName.test(name) ? [value] : [],
  ),
];

/**
 * Whether a reply repeats a token that came from a secret param or from the environment. An id that an earlier step
 * gave looks just as random, and replies that name it must stay readable, so looks alone do not decide.
 */
export function repeatsToken(text: string, requests: readonly HttpRequest[], secrets: readonly string[]): boolean {
  // The engine keeps a whole secret out of what it stores, and can give it back exactly.
  const rest = secrets.reduce((left, secret) => (secret ? left.replaceAll(secret, '\n') : left), text);
  const variables = Object.entries(process.env).flatMap(([name, value = '']) =>
    credentialName.test(name) || /hook/i.test(name) || value.includes('://') ? [value] : [],
  );
  const named = requests.flatMap(namedCredentials);
  const isIn = (values: readonly string[], part: string): boolean =>
    values.some((value) => value.includes(part) || decoded(value).includes(decoded(part)));
  return partsOf(requests).some(
    (part) => rest.includes(part) && (looksRandom(part) || isIn(named, part)) && isIn([...secrets, ...variables], part),
  );
}
