export type { PrepareOptions } from './compile.ts';
export { type Identity, type IdentityOptions, loadPlugins, readIdentity } from './identity.ts';
export { workflowJsonSchema } from './json-schema.ts';
export { formatBytes, limits } from './limits.ts';
export { loadWorkflow, parseWorkflow, prepareWorkflow } from './load.ts';
export type { ParamSources } from './params/assign.ts';
export type { Workflow } from './workflow.ts';
