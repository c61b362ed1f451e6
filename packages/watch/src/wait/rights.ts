import type { Resource } from '../resources/resource.ts';

export interface Right {
  group: string;
  resource: string;
  verbs: string[];
  /** The wait works without it, and says what it cannot see. */
  optional: boolean;
}

/** The rights that a wait on this kind uses. `conditions` are the words of both `for` and `failOn`. */
export function rightsForWait(
  { group, plural }: Pick<Resource, 'group' | 'plural'>,
  conditions: readonly string[] = [],
): Right[] {
  const follow = (apiGroup: string, resource: string, optional: boolean): Right => {
    return { group: apiGroup, resource, verbs: ['list', 'watch'], optional };
  };
  const name = `${group}/${plural}`;
  const rights = [follow(group, plural, false)];
  if (name === 'batch/jobs') rights.push(follow('', 'pods', true), follow('', 'events', true));
  if (conditions.length > 0 && !conditions.some((word) => word.toLowerCase() === 'ready')) return rights;
  if (name === '/services') rights.push(follow('discovery.k8s.io', 'endpointslices', false));
  if (/^(apps\/(deployments|statefulsets|replicasets)|\/replicationcontrollers)$/.test(name))
    rights.push(follow('', 'pods', true));
  return rights;
}
