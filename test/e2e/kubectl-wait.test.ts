import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sandbox, testCluster } from '../support/cluster.ts';
import { folder } from '../support/folder.ts';
import { start } from '../support/process.ts';
import { configMap, job } from '../support/watch-objects.ts';

const cleanups = [];
const suite = { onTestFinished: (cleanup) => cleanups.push(cleanup) };
let box;
let cwd;
let url;

const report = `{{/* every form */ -}}
{{define "pair"}}{{index . "name"}}={{.image | printf "%q"}}{{end -}}
{{.kind | printf "%-10s|"}}{{len .metadata.name | printf "%03d"}} {{.nothing}} {{.nothing.deeper}} {{.data}}
{{range $key, $value := .data}}{{if eq $key "count" "other"}}{{continue}}{{end}}{{$key}}:{{html $value}}:{{urlquery $value}} {{else}}no data{{end}}
{{with .spec}}{{range $i, $c := .template.spec.containers}}{{$i}} {{template "pair" $c}} {{.command}} {{slice .command 1}} {{$.kind}}{{break}}{{end}}{{end}}
{{$n := 0}}{{range .metadata.labels}}{{$n = .}}{{end}}{{$n}} {{or .nothing "fallback"}} {{and .nothing (len .nothing)}} {{not .data}}
{{if exists . "status" "succeeded"}}{{.status.succeeded}} {{(index .status.conditions 0).status}}{{else if lt (len .kind) 3}}short{{else}}{{base64decode "aGk="}}{{end}}
  {{- print 1 2 "a" 1.5 true | println \`}}\`  -}}  {{printf "%.2f %v %x%%" 1.5 'a' "hi"}}
`;

beforeAll(async () => {
  box = await sandbox(suite);
  const labels = { app: box.namespace, 'example.com/tier': 'db' };
  const objects = [job('one', 'true', { labels }), job('two', 'true', { labels })];
  const text = objects.map((object) => JSON.stringify(object)).join('\n---\n');
  const server = createServer(({ url }, response) => {
    if (url === '/moved') response.writeHead(302, { location: '/jobs.yaml' }).end();
    else response.writeHead(url === '/jobs.yaml' ? 200 : 404).end(text);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanups.push(() => server.close());
  url = `http://127.0.0.1:${server.address().port}`;
  cwd = folder(suite, {
    'report.tmpl': report,
    'lenient.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: other\n  name: "map"# last wins\n',
    'jobs/all.yaml': text,
    'wide.yaml': Buffer.from(`\ufeff---\n${text}`, 'utf16le'),
  });
  await box.create(...objects, job('bad', 'false'), configMap('map', { text: 'a <b> & c', count: '3', on: 'yes' }));
  await box.kubestep(['wait', 'jobs', '--all', '--for=finished', '--timeout=3m']);
});
afterAll(() => Promise.all(cleanups.map((cleanup) => cleanup())));

async function both(line) {
  const args = line.replaceAll('$NS', box.namespace).replace('$URL', url).split(' ');
  const common = ['--kubeconfig', testCluster.kubeconfig, ...(args.includes('-A') ? [] : ['-n', box.namespace])];
  const theirs = await start(testCluster.kubectl, ['wait', ...common, ...args], { cwd }).done;
  return { theirs, ours: await box.kubestep(['wait', ...args], { cwd }) };
}

test.concurrent.for([
  ['job/one --for=condition=complete', true],
  ['jobs.batch/two jobs.v1.batch/one --for condition=Complete=true', true],
  ['Job one two --for=condition=Complete --timeout=-1s -o name', true],
  ['job,deploy -l=app=$NS --for=condition=Complete --timeout=0', true],
  ['jobs -A -l app=$NS --for=condition=Complete', true],
  ['jobs --field-selector metadata.name=bad --for=condition=failed', true],
  ['job --all=true --for=jsonpath={.status.startTime}', true],
  ['job/one --all=1 --for=condition=Complete --warnings-as-errors', true],
  ['job one --all --for=condition=Complete', true],
  ['-f jobs --for=condition=Complete', true],
  ['-f wide.yaml --for=condition=Complete', true],
  ['job/one --for=jsonpath={.status.conditions[?(@.type=="Complete")].status}=True', true],
  ['job/one --for=jsonpath=status.succeeded=1 -o json', true],
  [
    'job/one --for=jsonpath={.metadata.labels.example\\.com/tier}=db -o=jsonpath={.spec.template.spec.containers[0].command}',
    true,
  ],
  ['job/one --for=create -o jsonpath={.status.conditions[*].type}{"\\n"}{..image}', true],
  ['cm/map job/one --for=create -o jsonpath-as-json={.metadata.name}', true],
  ['cm/map --for=create -o yaml', true],
  ['cm/map --for=create -ojson --show-managed-fields', true],
  ['ns/$NS --for=jsonpath={.status.phase}=Active', true],
  ['job/one --for=create -o go-template={{.kind}}', true],
  ['job/one job/two --for=create --template={{.metadata.name}};', true],
  ['job/one cm/map --for=create -o go-template-file=report.tmpl', true],
  ['all -l app=$NS --for=jsonpath={.metadata.uid} -o name', true],
  ['all -l app=none --for=delete', true],
  ['-f $URL/moved --for=condition=Complete', true],
  ['-f $URL/absent --for=condition=Complete', false],
  ['-f lenient.yaml --for=create', true],
  ['job/one --for=create -o go-template={{.kind', false],
  ['job/one --for=create -o go-template={{nothing}}', false],
  ['job/absent --for=delete', true],
  ['jobs -l app=none --for=delete', true],
  ['job/bad --for=condition=Complete --timeout=1s', false],
  ['cm/map --for=condition=Ready=false --timeout=1s', false],
  ['cm/map --for=jsonpath={.data.on}=YES --timeout=0', false],
  ['cm/map --for=jsonpath={.data}=x', false],
  ['cm/map --for=delete --timeout=1s', false],
  ['jobs --for=condition=Complete', false],
  ['job/one -l app=x --for=create', false],
  ['job/one --for=create --timeout=5', false],
  ['nothings/one --for=condition=Ready', false],
])('wait %s', async ([line, succeeds]) => {
  const { theirs, ours } = await both(line);
  expect(ours.stdout).toBe(theirs.stdout);
  expect([theirs.code === 0, ours.code === 0], theirs.stderr + ours.stderr).toEqual([succeeds, succeeds]);
});

test.concurrent.for([
  ['job/one', 1, 0],
  ['job/absent --for=condition=Complete --timeout=10s', 1, 3],
  ['job/one --for=condition=Failed --for=condition=Complete', 0, 1],
])('wait %s differs as documented', async ([line, theirCode, ourCode]) => {
  const { theirs, ours } = await both(line);
  expect([theirs.code, ours.code]).toEqual([theirCode, ourCode]);
});

test.concurrent.for([
  ['wait jobs --all --any --for=condition=Complete --for=condition=Failed', 0, 'job.batch/bad condition met'],
  ['wait job/bad --for=finished --fail-on=condition=Failed', 1, 'which it was told to fail on'],
  ['wait job/one --for=cel=self.status.succeeded>1', 1, 'cannot change now that it has succeeded'],
  ['wait jbos/one', 2, 'Did you mean "jobs"?'],
  ['wait job/one --for=conditon=Complete', 2, 'Did you mean "condition"?'],
  ['wait job/one --timout=1s', 2, 'Did you mean --timeout?'],
  ['wait jobs -l a=b=c', 2, 'cannot list jobs.batch'],
  ['wait job/one --for=delete -n Shop', 2, '"Shop" is not a valid namespace'],
  ['wait job/one --as=jösé名', 5, 'User "jösé名" cannot list'],
  ['wait job/one --as=a\nb', 2, 'holds a control character'],
  ['wait componentstatuses/scheduler --for=create', 0, 'componentstatus/scheduler condition met'],
  ['wait componentstatuses --all --for=delete --timeout=0', 3, 'ComponentStatus scheduler still exists'],
  ['k8s-wait-for job tw', 0, 'job tw is ready.'],
  ['k8s-wait-for job on', 0, 'no Job is named "on", so it stood for one'],
  ['k8s-wait-for job bad', 1, 'container "main" exited with code 1'],
  ['k8s-wait-for job-we bad', 0, 'job bad is ready.'],
  ['k8s-wait-for job-wr bad', 1, 'failed'],
  ['k8s-wait-for job-wr -lapp', 0, 'job -lapp is ready.'],
  ['k8s-wait-for pod -ljob-name', 1, 'container "main" exited with code 1'],
  ['k8s-wait-for pod-we -ljob-name=bad', 0, 'is ready.'],
  ['k8s-wait-for pod-wr -ljob-name', 0, 'is ready.'],
  ['k8s-wait-for pod-wr -ljob-name=bad --timeout=10s', 3, 'every pod so far has failed'],
  ['k8s-wait-for jobs one', 2, 'Did you mean "job"?'],
])('%s exits %d', async ([line, code, text]) => {
  expect(await box.kubestep(line.split(' '))).toMatchObject({ code, output: expect.stringContaining(text) });
});

test.concurrent("k8s-wait-for does not take release 10's Job for release 1's", async (context) => {
  const { create, kubestep } = await sandbox(context);
  await create(job('migrate-10', 'true', { spec: { suspend: true } }));
  const { stderr } = await kubestep(['k8s-wait-for', 'job', 'migrate-1', '--timeout=0']);
  expect(stderr).toContain('a name that starts with "migrate-1"');
  expect(stderr).not.toContain('migrate-10');
});

test.concurrent.for([['one', '-n $NS'], ['one --namespace $NS'], ['-l app in ($NS, other) -n $NS']])(
  'k8s-wait-for splits the arguments %j as a shell would',
  async (words) => {
    const args = words.map((word) => word.replaceAll('$NS', box.namespace));
    const { code, output } = await box.kubestep(['k8s-wait-for', '-n', 'elsewhere', 'job', ...args, '--timeout=0']);
    expect(code, output).toBe(0);
  },
);

test.concurrent('k8s-wait-for reads its variables', async () => {
  const env = { TREAT_ERRORS_AS_READY: '1', DEBUG: '1', WAIT_TIME: '600' };
  expect(await box.kubestep(['k8s-wait-for', 'job', 'bad'], { env })).toMatchObject({
    code: 0,
    stderr: 'passed: job.batch/bad\n',
  });
});

test.concurrent('watch prints one event a line, and a wait for deletion names what went', async (context) => {
  const { create, kubectl, start: launch } = await sandbox(context);
  await create(configMap('brief'));
  const [watch, wait] = [launch(['watch', 'cm/brief']), launch(['wait', 'cm/brief', '--for=delete', '--timeout=3m'])];
  await Promise.all([watch.printed('synced'), wait.printed('still exists')]);
  await kubectl(['delete', 'cm/brief']);
  await watch.printed('deleted');
  watch.child.kill('SIGTERM');
  const { code, stdout } = await watch.done;
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).type),
  ).toEqual(['added', 'synced', 'deleted']);
  expect(code).toBe(143);
  expect(await wait.done).toMatchObject({ code: 0, stdout: 'configmap/brief condition met\n' });
});
