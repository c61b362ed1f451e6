import { CoreV1Api, KubeConfig, makeInformer } from '@kubernetes/client-node';
import { namespace, tally } from './tally.mjs';

const seen = tally();
const config = new KubeConfig();
config.loadFromDefault();
const labelSelector = 'bench=yes';
const list = () => config.makeApiClient(CoreV1Api).listNamespacedConfigMap({ namespace, labelSelector });
const informer = makeInformer(config, `/api/v1/namespaces/${namespace}/configmaps`, list, labelSelector);
informer.on('add', seen.added);
informer.on('update', seen.modified);
// It stops on any error, and its own example starts it again like this.
informer.on('error', () => informer.start());
await informer.start();
