// Operators that follow no convention still name their phases and conditions in plain English. These lists read that.

const anyWord = (list: string): RegExp => new RegExp(`\\b(?:${list.trim().split(/\s+/).join('|')})\\b`);

const failing = anyWord(`
  fail(?:ed|ing|ures?|s)? err(?:ors?|ored)? fatal degraded unhealthy unavailable unreachable unready unschedulable
  unrecoverable unsuccessful invalid broken crash\\w* backoff stalled stuck blocked aborted cancell?ed rejected denied
  refused forbidden expired timeout timedout timed lost missing offline down disconnected red faulted faulty critical
  misconfigured inconclusive insufficient unable cannot exceeded`);

const underWay = anyWord(`
  pending progress inprogress unknown init queued requested submitted scheduled a?wait(?:ing)? paused suspended stopped
  hibernated terminated deleted partial(?:ly)? incomplete outdated`);

// Any other word in -ing, such as Creating or Upgrading, is work under way.
const steadyState = anyWord('running serving listening watching monitoring streaming replicating following leading');

const healthy = anyWord(`
  ready available availability healthy health succeeded success(?:ful(?:ly)?)? complete[d]? synced synchroni[sz]ed sync
  reconciled established accepted admitted programmed resolved provisioned installed deployed applied initiali[sz]ed
  configured valid validated bound connected reachable online operational created issued ok green`);

/** `NotReady`, `HEALTH_ERR` and `in-progress` as lower-case words. */
export const wordsOf = (text: string): string =>
  text
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z])/g, '$1$2 ')
    .replace(/[^a-z\d]+/gi, ' ')
    .toLowerCase();

export type Meaning = 'failing' | 'under-way' | 'healthy';

/** What a phase, a state, or a condition's type or reason plainly says. Undefined if it says none of these. */
export function meaningOf(text: string): Meaning | undefined {
  const words = wordsOf(text);
  const isNegated = /\b(?:not?|non|without|out of)\b/.test(words);
  if (failing.test(words)) return isNegated ? 'healthy' : 'failing';
  if (healthy.test(words) && isNegated) return 'failing';
  if (isNegated) return undefined;
  if (underWay.test(words) || words === 'new') return 'under-way';
  // In `ProvisioningSucceeded` the last word decides, and in `CreatingReadyCheck` the first.
  if (healthy.test(words.trim().split(' ').at(-1) ?? '')) return 'healthy';
  if (words.split(' ').some((word) => /^\w{2,}ing$/.test(word) && !steadyState.test(word))) return 'under-way';
  return healthy.test(words) || steadyState.test(words) ? 'healthy' : undefined;
}
