import { firstValueFrom } from 'rxjs';
import { connect, created, waitFor } from '../../../dist/library/index.js';

const [namespace, count] = process.argv.slice(2);
const cluster = connect();
const wait = (_, n) =>
  firstValueFrom(waitFor(cluster, { resource: 'configmaps', namespace, name: `map-${n}` }, created));
console.log((await Promise.all(Array.from({ length: Number(count) }, wait))).flat().length);
