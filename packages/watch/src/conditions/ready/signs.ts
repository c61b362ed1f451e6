// Signs in a custom resource's status that it is failing or still under way. Each gives a reason, or undefined.
// With `saysReady`, the object says Ready=True, and only a sign about the whole object can overrule that.
import { conditionsOf, type KubeObject, type StatusCondition } from '../../objects.ts';
import { describeCondition } from '../has-condition.ts';
import { meaningOf } from '../status-words.ts';

type Fields = Record<string, unknown>;
type Field = [key: string, value: unknown];

export const fieldsOf = (value: unknown): Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Fields) : {};

/** The object's own conditions, and those that Gateway API's convention lists for each parent or ancestor. */
export function allConditionsOf(object: KubeObject): StatusCondition[] {
  const { parents, ancestors } = fieldsOf(object.status);
  const holders = [object.status, ...[parents, ancestors].filter(Array.isArray).flat()];
  // Some operators append to the list as to a log, so only the last of each type counts.
  return holders.flatMap((status) => [
    ...new Map(conditionsOf({ ...object, status }).map((c) => [c.type, c])).values(),
  ]);
}

const troubleOfTheWhole =
  /^(degraded|failed|failure|error|errored|invalid|progressing|updating|upgrading|reconcile(error|failed))$/i;

export function conditionSign(conditions: readonly StatusCondition[], saysReady: boolean): string | undefined {
  const found = conditions.find(({ type, status, reason }) => {
    const [ofType, ofReason] = [meaningOf(type), meaningOf(String(reason ?? ''))];
    if (/^true$/i.test(status)) {
      if (saysReady && !troubleOfTheWhole.test(type)) return false;
      // As a phase, Scheduled means that the work has yet to start. As a condition it stays True for good.
      if (type.endsWith('Scheduled')) return false;
      // A Deployment, and the operators that copy it, stay Progressing with the reason NewReplicaSetAvailable.
      if (ofType === 'under-way') return ofReason !== 'healthy' && (saysReady || !hasMovedOn(conditions, type));
      return ofType === 'failing' || (!saysReady && ofReason === 'failing');
    }
    // Crossplane keeps Ready=True while it cannot apply a change.
    if (saysReady) return type === 'Synced' && status === 'False';
    if (ofType === 'failing') return false;
    // A feature that is switched off is no trouble.
    if (/disabled|not ?(enabled|required|configured|requested|applicable)/i.test(String(reason))) return false;
    return ofType === 'healthy' || ofReason === 'failing';
  });
  return found && describeCondition(found);
}

/** In a list that is a log of stages, an earlier stage such as Pending stays True after a later one has succeeded. */
function hasMovedOn(conditions: readonly StatusCondition[], type: string): boolean {
  const timeOf = (condition: StatusCondition | undefined): number => Date.parse(condition?.lastTransitionTime ?? '');
  const since = timeOf(conditions.find((condition) => condition.type === type));
  return conditions.some(
    (later) => later.status === 'True' && meaningOf(later.type) === 'healthy' && timeOf(later) > since,
  );
}

const stateKey = /(phase|state|status|health)$/i;
// These tell of something that is over, or of what is asked for.
const otherTime = /^(last|prev|desired|target|requested)|history$/i;

export const isMainStateKey = (key: string): boolean => /^(phase|state|status|health)$/i.test(key);

const presentFields = ({ status }: KubeObject): Field[] =>
  Object.entries(fieldsOf(status)).filter(([key]) => !otherTime.test(key));

/** The phases and states in a status. Where there is one of the whole, those of its parts do not count. */
export function statesOf(object: KubeObject, onlyOfTheWhole: boolean): Field[] {
  const own = presentFields(object);
  const isState = ([key, value]: Field): boolean => stateKey.test(key) && typeof value === 'string' && value !== '';
  const main = own.filter((field) => isState(field) && isMainStateKey(field[0]));
  return onlyOfTheWhole || main.length > 0 ? main : [...own, ...own.flatMap(statesWithin)].filter(isState);
}

export function fieldSign(object: KubeObject, saysReady: boolean): string | undefined {
  const status = fieldsOf(object.status);
  const detail = [status.message, status.reason].find((text) => typeof text === 'string' && text !== '');
  const found =
    statesOf(object, saysReady).find(([, value]) => isTrouble(String(value))) ??
    presentFields(object).find(([key, value]) => !saysReady && isBadFlag(key, value));
  return found && `has .status.${found[0]}=${String(found[1]).slice(0, 200)}${detail ? ` (${detail})` : ''}`;
}

/** Such as `health: {status: Degraded}`, or `members: [{phase: Failed}]`. */
function statesWithin([key, value]: Field): Field[] {
  // The `status` of a condition is its truth, and not a state.
  if (/conditions$/i.test(key)) return [];
  const parts: Field[] = Array.isArray(value) ? value.map((item, index) => [`${key}[${index}]`, item]) : [[key, value]];
  return parts.flatMap(([path, part]) =>
    Object.entries(fieldsOf(part))
      .filter(([inner]) => isMainStateKey(inner))
      .map(([inner, state]): Field => [`${path}.${inner}`, state]),
  );
}

const isTrouble = (state: string): boolean =>
  /^false$/i.test(state) || ['failing', 'under-way'].includes(meaningOf(state) ?? '');

function isBadFlag(key: string, value: unknown): boolean {
  if (value === false) return /^(is)?(ready|healthy|available|succeeded|synced|applied|valid)|^readyToUse$/i.test(key);
  const isSet = value === true || (typeof value === 'string' && value !== '');
  return isSet && /^(errors?|failed|(error|failure)(message|reason|description))$/i.test(key);
}

interface Count {
  state: string;
  have: number;
  wanted: number;
  text: string;
}

/** Each count such as `readyReplicas` or `availableNodes` for which the number wanted is known. */
export function countsOf(object: KubeObject): Count[] {
  const [spec, status] = [fieldsOf(object.spec), fieldsOf(object.status)];
  return Object.entries(status).flatMap(([key, have]) => {
    const [, state = '', noun] = /^(updated|ready|available)([A-Z]\w*)$/.exec(key) ?? [];
    if (!noun || typeof have !== 'number') return [];
    const things = noun.replace(/^./, (initial) => initial.toLowerCase());
    const counts = [status[`desired${noun}`], status[`expected${noun}`], spec[things], status[things]];
    const wanted = counts.find((count) => typeof count === 'number');
    return wanted === undefined ? [] : [{ state, have, wanted, text: `has ${have} of ${wanted} ${things} ${state}` }];
  });
}

export const countSign = (object: KubeObject): string | undefined =>
  countsOf(object).find(({ have, wanted }) => have < wanted)?.text;
