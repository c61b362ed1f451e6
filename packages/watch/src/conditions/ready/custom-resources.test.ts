import { describe, expect, test } from 'vitest';
import { allOf } from '../condition.ts';
import { jobSucceeded } from '../outcome.ts';
import { checkReadyRule } from '../parse.ts';
import { loadReadyRules } from '../words.ts';
import { operatorRules } from './operators.ts';
import { ready } from './ready.ts';
import { testsOf } from './rule.ts';

function resource(name, status, spec = {}) {
  const [kind, ...group] = name.split('.');
  return { apiVersion: `${group.join('.')}/v1`, kind, metadata: { name: 'x', uid: 'u', generation: 2 }, spec, status };
}
const widget = (status, spec) => resource('Widget.test.invalid', status, spec);

/** `Type`, `Type=Status` or `Type=Status:Reason`, with `@1` for a condition of generation 1. */
const has = (...texts) => ({
  conditions: texts.map((text) => {
    const [, type, status = 'True', reason, generation] = /^([^=@]+)(?:=(\w+))?(?::(\w+))?(?:@(\d))?$/.exec(text);
    return { type, status, reason, ...(generation && { observedGeneration: Number(generation) }) };
  }),
});

describe('the generic rule', () => {
  test.each([
    { phase: 'Provisioning' },
    { phase: 'UpgradeFailed' },
    { phase: 'in-progress' },
    { phase: 'WaitingForReady' },
    { ...has('Available'), phase: 'AwaitingHealthy' },
    { state: 'NOT_READY' },
    { state: 'OutOfSync' },
    { status: 'error' },
    { health: 'red' },
    { health: { status: 'Degraded' } },
    { replicationState: 'Initializing' },
    { members: [{ health: 'Healthy' }, { health: 'Unhealthy' }] },
    { ready: false },
    { failureMessage: 'no disk' },
    { replicas: 3, readyReplicas: 2 },
    { expectedNodes: 2, availableNodes: 1 },
    { parents: [has('Accepted'), has('Accepted=False')] },
    has('Degraded'),
    has('BackupInProgress'),
    has('Installed=False'),
    has('Synced=Unknown', 'Created'),
    has('Reconciled@1'),
    has('Processed=False:InvalidSpec'),
    has('Available', 'Progressing=True:ReplicaSetUpdated'),
    has('Ready', 'Degraded'),
    has('Ready', 'Synced=False'),
    has('Ready', 'Ready=False'),
    { ...has('Ready'), phase: 'Updating' },
    { ...has('Available'), replicas: 2, updatedReplicas: 1 },
  ])('%j is pending', (status) => expect(ready(widget(status))).toMatchObject({ state: 'pending', rule: 'generic' }));

  test.each([
    { phase: 'Running' },
    { phase: 'ProvisioningSucceeded' },
    { phase: 'CREATE_COMPLETE' },
    { phase: 'UpdateComplete' },
    { history: [{ phase: 'Failed' }], state: 'ACTIVE' },
    { health: { status: 'Healthy' } },
    { replicationState: 'Online' },
    { ready: true },
    { ancestors: [has('Accepted')] },
    has('ResourcesApplied'),
    has('Synced'),
    { phase: 'Ready', backupState: 'Pending', lastPhase: 'Failed' },
    { replicas: 2, readyReplicas: 2, observedGeneration: 2 },
    has('Degraded=False', 'Progressing=False', 'Installed'),
    has('Scheduled', 'Deployed'),
    has('Available', 'Progressing=True:NewReplicaSetAvailable'),
    has('Installed', 'MetricsReady=False:Disabled'),
    has('Ready', 'BackupReady=False', 'CertificateExpiring'),
    has('Ready=False', 'Ready'),
  ])('%j is met', (status) => expect(ready(widget(status)).state).toBe('met'));

  test.each([
    { phase: 'Splendid' },
    { phase: 'Created', ...has('CertificateReady') },
    { phase: 'Running', startTime: '2030-01-01T00:00:00Z' },
    { state: 'NoErrors' },
    { phase: 'BecomingReady' },
    { phase: 'AlmostReady' },
    { phase: 'ROLLBACK_COMPLETE' },
    { phase: 'UPDATE_ROLLBACK_COMPLETE' },
    { state: 'DeleteComplete' },
    { state: 'UninstallSucceeded' },
    { phase: 'ValidationSucceeded' },
    has('TerminationComplete'),
    { endpoint: 'db.test.invalid' },
    { observedGeneration: 2 },
    { replicas: 2, readyReplicas: 2 },
    { replicas: 0, readyReplicas: 0, observedGeneration: 2 },
    { members: [{ health: 'Healthy' }] },
    has('Degraded=False', 'Progressing=False'),
    has('Initialized', 'Scheduled'),
    has('Accepted'),
    has('Synced=True:ReconcileSuccess'),
    has('Installed', 'Replicated=Unknown'),
    has('Installed@1', 'Initialized@2'),
  ])('%j shows no trouble, and is pending for lack of a sign of health', (status) => {
    expect(ready(widget(status))).toMatchObject({
      state: 'pending',
      reason: expect.stringContaining('shows no sign of health'),
    });
  });

  test('Running is no sign of health for work that is done once', () => {
    expect(ready(resource('LedgerBackup.test.invalid', { phase: 'Running' })).state).toBe('pending');
  });

  test('with no sign of health, the reason says what was seen and how to give a condition', () => {
    expect(ready(widget({ url: 'a', phase: 'Splendid', ...has('Initialized') })).reason).toBe(
      'shows no sign of health, only .status.phase=Splendid, Initialized=True, .status.url. If that is how it looks when ready, wait for a condition of your own, as condition=TYPE or jsonpath={.status.phase}=VALUE, or give a ready rule',
    );
  });

  test.each([
    [false, 'met'],
    [true, 'pending'],
    [undefined, 'pending'],
  ])('with no status, where the server answers %s to whether the kind has one, it is %s', (answer, state) => {
    const lookup = Object.assign(() => undefined, { kindHasStatus: () => answer });
    expect(ready(widget(undefined), lookup).state).toBe(state);
  });

  test('an earlier stage in a log of conditions does not hold it back', () => {
    const at = (type, minute) => ({ type, status: 'True', lastTransitionTime: `2030-01-01T00:0${minute}:00Z` });
    expect(ready(widget({ conditions: [at('Creating', 1), at('Provisioned', 2)] })).state).toBe('met');
    expect(ready(widget({ conditions: [at('Provisioned', 2), at('Updating', 3)] })).state).toBe('pending');
  });

  test('the reason gives the field and the message', () => {
    expect(ready(widget({ state: 'Failed', message: 'no disk' })).reason).toBe('has .status.state=Failed (no disk)');
  });

  test.each([
    null,
    'text',
    [1],
    { conditions: [{ type: 'A' }, { type: 'B', status: 3, reason: {} }], parents: [null, 1] },
  ])('the status %j gives a verdict', (status) => expect(ready(widget(status)).rule).toBe('generic'));
});

describe("the operators' rules", () => {
  const healthy = 'Cluster in healthy state';
  const app = (health, sync) => ({ health: { status: health }, sync: { status: sync } });
  test.each([
    ['Cluster.postgresql.cnpg.io', { phase: healthy, ...has('Ready') }, 'met'],
    ['Cluster.postgresql.cnpg.io', { phase: 'Switchover in progress', ...has('Ready') }, 'pending'],
    ['Cluster.postgresql.cnpg.io', { phase: healthy, ...has('cnpg.io/hibernation') }, 'pending'],
    ['Backup.postgresql.cnpg.io', { phase: 'running' }, 'pending'],
    ['Backup.postgresql.cnpg.io', { phase: 'completed' }, 'met'],
    ['Backup.postgresql.cnpg.io', { phase: 'failed' }, 'never'],
    ['Database.postgresql.cnpg.io', { applied: true, observedGeneration: 2 }, 'met'],
    ['Database.postgresql.cnpg.io', { applied: true, observedGeneration: 1 }, 'pending'],
    ['postgresql.acid.zalan.do', { PostgresClusterStatus: 'Running' }, 'met'],
    ['postgresql.acid.zalan.do', { PostgresClusterStatus: 'SyncFailed' }, 'pending'],
    ['PerconaPGCluster.pgv2.percona.com', { state: 'ready' }, 'met'],
    ['PerconaXtraDBCluster.pxc.percona.com', { state: 'error', ...has('ready') }, 'pending'],
    ['PerconaPGBackup.pgv2.percona.com', { state: 'Running' }, 'pending'],
    ['PerconaServerMongoDBBackup.psmdb.percona.com', { state: 'rejected' }, 'never'],
    ['MariaDB.k8s.mariadb.com', has('Ready'), 'met'],
    ['SqlJob.k8s.mariadb.com', has('Complete=True:JobComplete'), 'met'],
    ['SqlJob.k8s.mariadb.com', has('Complete=True:JobFailed'), 'never'],
    ['MongoDBCommunity.mongodbcommunity.mongodb.com', { phase: 'Running' }, 'met'],
    ['MongoDB.mongodb.com', { phase: 'Reconciling' }, 'pending'],
    ['Kafka.kafka.strimzi.io', has('Warning', 'Ready'), 'met'],
    ['Kafka.kafka.strimzi.io', has('NotReady'), 'pending'],
    [
      'KafkaConnector.kafka.strimzi.io',
      { ...has('Ready'), connectorStatus: { tasks: [{ state: 'FAILED' }] } },
      'pending',
    ],
    ['Elasticsearch.elasticsearch.k8s.elastic.co', { phase: 'Ready', health: 'yellow' }, 'met'],
    ['Elasticsearch.elasticsearch.k8s.elastic.co', { phase: 'MigratingData', health: 'green' }, 'pending'],
    ['Kibana.kibana.k8s.elastic.co', { health: 'red' }, 'pending'],
    ['RabbitmqCluster.rabbitmq.com', has('ClusterAvailable', 'AllReplicasReady', 'NoWarnings=False'), 'met'],
    ['RabbitmqCluster.rabbitmq.com', has('ClusterAvailable', 'AllReplicasReady', 'ReconcileSuccess=False'), 'pending'],
    ['Application.argoproj.io', app('Healthy', 'Synced'), 'met'],
    ['Application.argoproj.io', app('Healthy', 'OutOfSync'), 'pending'],
    ['Rollout.argoproj.io', { phase: 'Paused', ...has('Available') }, 'pending'],
    ['Rollout.argoproj.io', { phase: 'Degraded', observedGeneration: '2' }, 'never'],
    ['Rollout.argoproj.io', { phase: 'Degraded', observedGeneration: '1' }, 'pending'],
    ['Workflow.argoproj.io', { phase: 'Running' }, 'pending'],
    ['WorkflowTemplate.argoproj.io', undefined, 'met'],
    ['Sensor.argoproj.io', has('Deployed', 'TriggersProvided=False'), 'pending'],
    ['Gateway.gateway.networking.k8s.io', { ...has('Programmed'), listeners: [has('Programmed')] }, 'met'],
    ['Gateway.gateway.networking.k8s.io', { ...has('Programmed'), listeners: [has('Programmed=False')] }, 'pending'],
    ['HTTPRoute.gateway.networking.k8s.io', { parents: [has('Accepted@2'), has('Accepted@2')] }, 'met'],
    ['HTTPRoute.gateway.networking.k8s.io', { parents: [has('Accepted@2'), has('Accepted@1')] }, 'pending'],
    ['HTTPRoute.gateway.networking.k8s.io', { parents: [has('Accepted', 'ResolvedRefs=False')] }, 'pending'],
    ['HTTPRoute.gateway.networking.k8s.io', { parents: [] }, 'pending'],
    ['ExternalSecret.external-secrets.io', { refreshTime: null }, 'pending'],
    ['ClusterExternalSecret.external-secrets.io', has('NotReady', 'Ready'), 'met'],
    ['ClusterExternalSecret.external-secrets.io', has('Ready', 'PartiallyReady'), 'pending'],
    ['ScaledObject.keda.sh', has('Ready', 'Active=False'), 'met'],
    ['ScaledObject.keda.sh', has('Ready', 'Fallback'), 'pending'],
  ])('%s with %j is %s', (kind, status, state) => {
    const verdict = ready(resource(kind, status));
    expect([verdict.state, verdict.rule === 'generic']).toEqual([state, false]);
  });

  test('each is valid as a rule of a user would be, and needs no CEL', () => {
    for (const rule of operatorRules) checkReadyRule(rule);
    expect(operatorRules.flatMap(testsOf).filter((word) => word.startsWith('cel='))).toEqual([]);
  });

  test('the reason gives what was seen and the message', () => {
    expect(ready(resource('Backup.postgresql.cnpg.io', { phase: 'failed', error: 'bucket is full' })).reason).toBe(
      'has .status.phase=failed: bucket is full',
    );
  });
});

describe("a user's rules", () => {
  const judge = async (rules, object) => (await loadReadyRules(rules))(allOf(ready))(object);
  const rule = {
    kind: 'Widget.test.invalid',
    ready: ['jsonpath={.status.state}=Waiting', 'cel=self.status.n >= self.spec.n'],
    failed: 'condition=Corrupt',
  };

  test.each([
    [{ state: 'Waiting', n: 2 }, 'met'],
    [{ state: 'Waiting', n: 1 }, 'pending'],
    [{ state: 'Waiting', n: 2, observedGeneration: 1 }, 'pending'],
    [has('Corrupt'), 'never'],
    [has('Corrupt@1'), 'pending'],
  ])('%j is %s', async (status, state) => {
    expect(await judge([rule], widget(status, { n: 2 }))).toMatchObject({ state, rule: 'Widget.test.invalid' });
  });

  test("come before an operator's, and leave other kinds alone", async () => {
    const rules = [{ name: 'ours', kind: '*.keda.sh', when: 'jsonpath={.spec.strict}', ready: 'condition=Active' }];
    expect((await judge(rules, resource('ScaledJob.keda.sh', has('Ready'), { strict: 1 }))).rule).toBe('ours');
    expect((await judge(rules, resource('ScaledJob.keda.sh', has('Ready')))).rule).toBe('KEDA');
    expect((await judge(rules, widget(has('Ready')))).rule).toBe('generic');
  });

  test.each([
    ['ready', 'must be a map'],
    [{ kind: 'A.b' }, 'needs "ready"'],
    [{ kind: 'A.b', ready: [] }, 'needs "ready"'],
    [{ ready: 'condition=A' }, 'needs "kind"'],
    [{ kind: 'b/v1/A', ready: 'condition=A' }, 'KIND.GROUP'],
    [{ kind: 'A.b', ready: 'condition=A', faild: 'condition=B' }, 'Did you mean "failed"?'],
    [{ kind: 'A.b', ready: true }, 'needs text'],
    [{ kind: 'A.b', ready: 'ready' }, 'Use condition='],
    [{ kind: 'A.b', ready: 'cel=slef.a' }, 'is not valid'],
    [{ kind: 'A.b', ready: 'condition=A', message: '.a[' }, 'cannot read the JSONPath'],
  ])('%j is refused', async (given, message) => {
    const refusal = { code: 'invalid', message: expect.stringContaining(message) };
    await expect(loadReadyRules([given])).rejects.toMatchObject(refusal);
  });
});

test.each([
  [has('Complete=True:JobFailed'), 'never'],
  [has('Failed@1'), 'pending'],
  [has('Succeeded@1'), 'pending'],
  [{ phase: 'Failed', observedGeneration: 1 }, 'pending'],
  [{ phase: 'completed' }, 'met'],
  [{ state: 'Failed' }, 'never'],
])('succeeded, on a custom resource with %j, is %s', (status, state) => {
  expect(jobSucceeded(widget(status)).state).toBe(state);
});
