import { formatDuration, KubestepError } from '@kubestep/base';
import { type Cluster, connectionOf } from '../connection/cluster.ts';
import { neverAnswered } from '../connection/request.ts';

/** How many objects a timeout names before it only counts the rest. */
export const maxNamedObjects = 10;

/** The first words are kubectl's, which scripts look for. A server that never answered is not a timeout. */
export function timeoutError(
  cluster: Cluster,
  timeout: number,
  names: string[],
  details: string[],
  log?: string[],
): KubestepError {
  if (!connectionOf(cluster).health.everAnswered) return neverAnswered(cluster);
  const more = names.length > maxNamedObjects ? ` and ${names.length - maxNamedObjects} more` : '';
  const subject = names.length > 0 ? ` on ${names.slice(0, maxNamedObjects).join(', ')}${more}` : '';
  const time = timeout > 0 ? ` after ${formatDuration(timeout)}` : '';
  return new KubestepError('timeout', `timed out waiting for the condition${subject}${time}`, { details, log });
}
