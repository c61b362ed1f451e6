/** A Job that runs one shell script once. `pod`, `container` and `spec` add to those parts. */
export const job = (name, script, { labels, spec, pod, container } = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, labels },
  spec: { backoffLimit: 0, template: { metadata: { labels }, spec: podSpec(script, pod, container) }, ...spec },
});

export const shell = (name, script, more) => ({ name, image: 'busybox:1.35', command: ['sh', '-c', script], ...more });

export const podSpec = (script, pod, container) => ({
  restartPolicy: 'Never',
  terminationGracePeriodSeconds: 1,
  containers: [shell('main', script, container)],
  ...pod,
});

export const configMap = (name, data = {}, labels = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, labels },
  data,
});

/** A service account with a Role of these rules. */
export const account = (name, rules) => [
  { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } },
  { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name }, rules },
  {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'RoleBinding',
    metadata: { name },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name },
    subjects: [{ kind: 'ServiceAccount', name }],
  },
];
