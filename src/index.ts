// The library. What is exported here can never be taken back.
export { http } from '../packages/adapter-http/src/index.ts';
export { kubernetes } from '../packages/adapter-kubernetes/src/index.ts';
export { exec, local } from '../packages/adapter-process/src/index.ts';
export {
  type Cancellation,
  type CheckContext,
  cancelRun,
  type Failure,
  type Finding,
  loadWorkflow,
  type Outputs,
  type Permission,
  type Plugin,
  type RunEvent,
  type RunOptions,
  type RunResult,
  runWorkflow,
  type StepContext,
  type StepKind,
  type StepSummary,
  type Workflow,
  watchRun,
} from '../packages/engine/src/index.ts';
export { type ErrorCode, KubestepError } from '../packages/errors/src/index.ts';
export * from '../packages/watch/src/public.ts';
