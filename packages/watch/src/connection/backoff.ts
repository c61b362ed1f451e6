/** The pause after this many failures in a row. Its low ceiling lets a watch catch up soon after any outage. */
export function backoff(failures: number, retryAfter = 0): number {
  const ceiling = Math.min(2000, 100 * 2 ** failures);
  return Math.max(retryAfter, ceiling * (0.75 + Math.random() / 4));
}
