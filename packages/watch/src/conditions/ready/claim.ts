import { met, never, pending, type Verdict } from '../condition.ts';
import type { Raw, V1PersistentVolumeClaim } from './raw.ts';

export function claimReady({ status }: Raw<V1PersistentVolumeClaim>): Verdict {
  if (status?.phase === 'Lost') return never('has lost its volume');
  return status?.phase === 'Bound' ? met('is bound') : pending('is not bound to a volume');
}
