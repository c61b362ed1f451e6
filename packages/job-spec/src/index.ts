export { escapeDollars, expandDollars, joinForKubelet, secretVariable } from './dollars.ts';
export type * from './job-types.ts';
export { type LayeredJob, layerJob, runsOnePod } from './layers.ts';
export { manifestBase, objectsIn } from './manifest-base.ts';
export { isExpandedInManifest, isTextInManifest } from './manifest-paths.ts';
export { isMap, type JsonMap } from './merge.ts';
export { BadOutputs, outputVariable, parseOutputs } from './outputs.ts';
export { durationText, type JobConfig, jobSchema, jsonMap, scriptBytes } from './schema.ts';
export { jobSyntax } from './syntax.ts';
