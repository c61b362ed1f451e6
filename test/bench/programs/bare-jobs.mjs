// The least that any client can do: create the Jobs, and watch until all are Complete.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { parse } from 'yaml';

const [namespace, count, manifest] = process.argv.slice(2);
const { clusters, users } = parse(readFileSync(process.env.KUBECONFIG, 'utf8'));
const [{ cluster }, { user }] = [clusters[0], users[0]];
const [ca, cert, key] = [cluster['certificate-authority'], user['client-certificate'], user['client-key']].map((path) =>
  readFileSync(path),
);
const agent = new https.Agent({ ca, cert, key, keepAlive: true, maxSockets: 16 });
const url = `${cluster.server}/apis/batch/v1/namespaces/${namespace}/jobs`;

const [stream] = await once(https.get(`${url}?watch=true&resourceVersion=0`, { agent }), 'response');
for (let n = 0; n < Number(count); n++) {
  const body = JSON.stringify({ ...JSON.parse(manifest), metadata: { name: `job-${n}` } });
  https
    .request(url, { agent, method: 'POST', headers: { 'content-type': 'application/json' } }, (reply) => reply.resume())
    .end(body);
}
const complete = new Set();
for await (const line of createInterface({ input: stream })) {
  const { metadata, status } = JSON.parse(line).object;
  if (status.conditions?.some(({ type }) => type === 'Complete')) complete.add(metadata.name);
  if (complete.size === Number(count)) process.exit(0);
}
process.exit(1);
