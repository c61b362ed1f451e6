// Signs in a custom resource's status that it does its work. A status that merely shows no trouble is not one: so does
// that of an object whose controller has only begun.
import type { KubeObject, StatusCondition } from '../../objects.ts';
import { isStale } from '../generation.ts';
import { describeCondition } from '../has-condition.ts';
import { wordsOf } from '../status-words.ts';
import { countsOf, fieldsOf, isMainStateKey, statesOf } from './signs.ts';

/** Words for an end state. Those for a stage on the way, such as Created, Initialized or Scheduled, are left out. */
const endState =
  /^(ready|available|healthy|succeeded|successful|success|completed?|reconciled|established|programmed|deployed|installed|provisioned|applied|synced|synchroni[sz]ed|compliant|issued|bound|active|online|connected|green|ok)$/;

/** Words before an end state that make it something else than the object's health. */
const qualifiers = [
  // It is denied, or only partly so.
  /^(not?|non|un|never|partly|partial(ly)?|almost|nearly)$/,
  // It is still to come, as in WaitingForReady.
  /^(a?wait(s|ing)?|pending|becoming|getting|checking|ensuring|verifying|for|until|before)$/,
  // What has ended is the taking back of the work, as in ROLLBACK_COMPLETE.
  /^(rollback|back|undo|teardown|shutdown|cleanup|(revert|delet|remov|destr[ou]|uninstall|deprovision|decommission)\w*)$/,
  /^(terminat|cancel|abort|stop|suspen|paus|hibernat|drain)\w*$/,
  // What has ended comes before the work, as in ValidationSucceeded.
  /^(pre|preflight|prechecks?|dry|dryrun|validation|initiali[sz]ation|preparation)$/,
];

/** By convention a name ends in its adjective, as ResourcesApplied and ReconcileSuccess do. */
const endsWell = (text: string): boolean => {
  const words = wordsOf(text).trim().split(' ');
  return endState.test(words.at(-1) ?? '') && !words.some((word) => qualifiers.some((kind) => kind.test(word)));
};

/** Running is the end state of a server, and a stage of work that is done once. */
function runsToAnEnd({ kind, status }: KubeObject): boolean {
  const isWork =
    /(backup|restore|snapshot|job|run|task|workflow|migration|build|execution|request|operation|test|hook)s?$/i;
  return (
    isWork.test(kind) || Object.keys(fieldsOf(status)).some((key) => /^(start|completion|finish|progress)/.test(key))
  );
}

function healthyCondition(object: KubeObject, conditions: readonly StatusCondition[]): StatusCondition | undefined {
  // A controller lists what it has yet to find out as Unknown.
  if (conditions.some(({ status }) => status === 'Unknown')) return undefined;
  return conditions.find((one) => {
    if (!/^true$/i.test(one.status) || isStale(object, one)) return false;
    // Crossplane's says only that it has sent the request, and Ready follows.
    if (one.type === 'Synced') return one.reason !== 'ReconcileSuccess';
    // In Gateway API's convention for policies, nothing follows Accepted.
    return endsWell(one.type) || (one.type === 'Accepted' && 'ancestors' in fieldsOf(object.status));
  });
}

/** The first sign of health, as a reason. It counts only where there is no sign of trouble. */
export function healthSign(object: KubeObject, conditions: readonly StatusCondition[]): string | undefined {
  const isGood = (state: string): boolean => endsWell(state) || (/^running$/i.test(state) && !runsToAnEnd(object));
  // One part that is well, such as an entry of `members`, is no sign for the whole.
  const states = statesOf(object, false).filter(([path]) => /^\w*(phase|state|status|health)(\.|$)/i.test(path));
  // A phase speaks for the whole object, and a condition may be about one part.
  const [main] = states.filter(([key]) => isMainStateKey(key));
  const condition = main ? undefined : healthyCondition(object, conditions);
  if (condition) return describeCondition(condition);
  const flag = Object.entries(fieldsOf(object.status)).find(
    ([key, value]) => value === true && /^(ready|readyToUse|healthy)$/.test(key),
  );
  const field = flag ?? (states.every(([, state]) => isGood(String(state))) ? states[0] : undefined);
  if (field) return `has .status.${field[0]}=${field[1]}`;
  if (main) return undefined;
  // A count says nothing of which spec its members have, unless the status says which one it is about.
  const namesGeneration = fieldsOf(object.status).observedGeneration !== undefined;
  const full = countsOf(object).find(({ state, have, wanted }) => state !== 'updated' && have === wanted && have > 0);
  return namesGeneration ? full?.text : undefined;
}

const mostShown = 6;

/** What the status has in place of such a sign, and how to say what counts for this kind. */
export function describeSilence(object: KubeObject, conditions: readonly StatusCondition[]): string {
  const fields = Object.entries(fieldsOf(object.status)).filter(([key]) => key !== 'conditions');
  const states = fields.filter(([key, value]) => isMainStateKey(key) && typeof value === 'string');
  const seen = [
    ...states.map(([key, value]) => `.status.${key}=${String(value).slice(0, 200)}`),
    ...conditions.map(({ type, status }) => `${type}=${status}`),
    ...fields.filter((field) => !states.includes(field)).map(([key]) => `.status.${key}`),
  ];
  const shown =
    seen.slice(0, mostShown).join(', ') + (seen.length > mostShown ? ` and ${seen.length - mostShown} more` : '');
  const forms = `condition=TYPE or jsonpath={.status.${states[0]?.[0] ?? 'FIELD'}}=VALUE`;
  return `shows no sign of health, only ${shown}. If that is how it looks when ready, wait for a condition of your own, as ${forms}, or give a ready rule`;
}
