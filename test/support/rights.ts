import { writeKubeconfig } from './relay.ts';

/** The environment of a user who has, in the sandbox, exactly the rights of this Role: its rules, or its YAML. */
export async function userWith(context, box, role) {
  const name = /name: (\S+)/.exec(typeof role === 'string' ? role : 'name: limited')[1];
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  if (typeof role === 'string') await box.kubectl(['create', '-f', '-'], role);
  else await box.create({ apiVersion, kind: 'Role', metadata: { name }, rules: role });
  await box.create(
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } },
    {
      apiVersion,
      kind: 'RoleBinding',
      metadata: { name },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace: box.namespace }],
    },
  );
  const token = (await box.kubectl(['create', 'token', name])).trim();
  return { KUBECONFIG: writeKubeconfig(context, { user: { token } }) };
}
