const verbs: Record<string, string> = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };
const resourcePattern = /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(\/.+)?$/;

/** A request in the words of RBAC, such as `get pods/log "db-0" in namespace "shop"`. */
export function describeAction(method: string, path: string, watching: boolean): string {
  const match = resourcePattern.exec(path);
  if (!match) return `${method.toLowerCase()} ${path}`;
  const [, group, namespace, plural, name, subresource = ''] = match;
  const collectionVerb = method === 'DELETE' ? 'deletecollection' : (verbs[method] ?? 'list');
  const verb = watching ? 'watch' : name ? (verbs[method] ?? 'get') : collectionVerb;
  const where = namespace ? ` in namespace "${namespace}"` : ' at cluster scope';
  return `${verb} ${plural}${group ? `.${group}` : ''}${subresource}${name ? ` "${name}"` : ''}${where}`;
}
