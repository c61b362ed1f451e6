import { conditionsOf, type KubeObject, trueCondition } from '../../objects.ts';
import { met, never, pending, type Verdict } from '../condition.ts';

export function definitionReady(definition: KubeObject): Verdict {
  const refusal = conditionsOf(definition).find(({ type, status }) => type === 'NamesAccepted' && status === 'False');
  if (refusal) return never(`has names that were not accepted: ${refusal.message}`);
  return trueCondition(definition, 'Established') ? met('is established') : pending('is not established yet');
}
