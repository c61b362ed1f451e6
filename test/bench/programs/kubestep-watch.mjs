import { connect, watch } from '../../../dist/library/index.js';
import { namespace, tally } from './tally.mjs';

const seen = tally();
watch(connect(), { resource: 'configmaps', namespace, labelSelector: 'bench=yes' }).subscribe(({ type }) =>
  seen[type]?.(),
);
