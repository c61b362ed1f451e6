import { type Pod, trueCondition } from '../../objects.ts';
import { met, type Verdict } from '../condition.ts';
import { jobSucceeded } from '../outcome.ts';

export function podReady(pod: Pod): Verdict {
  const outcome = jobSucceeded(pod);
  return outcome.state === 'pending' && trueCondition(pod, 'Ready') ? met('is ready') : outcome;
}
