// What 0.1.0 and 0.2.0 stored of a run. This folder is frozen: it changes only when the present format does.
import type { Json, Outputs } from '@kubestep/base';
import type { Answer, Failure, Progress, StepStatus } from '@kubestep/workflow';
import type { Definition, Result, StepOutline } from '../../../ledger/outline.ts';
import type { Halt, Launch, OpenQuestion } from '../../../schedule/state.ts';

export type Phase = 'do' | 'undo' | 'cleanup';

export interface OldOutline extends Omit<StepOutline, 'group'> {
  repeats?: true;
  group?: { steps: OldOutline[]; timeout?: number; hasOutputs?: true };
}

export interface OldDefinition extends Omit<Definition, 'steps' | 'env'> {
  env?: Record<string, string> | undefined;
  steps: OldOutline[];
}

export interface OldRun extends OldDefinition {
  id: string;
  uid: string;
  name: string;
  namespace: string;
  seq: number;
  startedAt: number;
  try: number;
  root: OldBlock;
  /** By try. A step that is not in `results` has the result that it has in the next try. */
  past: Record<number, { params: Record<string, Json>; results: Record<string, OldResult> }>;
  through?: true | undefined;
  owesCleanups?: true | undefined;
  paused?: { by: string; at: number } | undefined;
  overtakenBy?: string | undefined;
  result?: Result | undefined;
  untidy: OldAttempt[];
}

export interface OldResult {
  status: string;
  outputs: Outputs | Outputs[];
}

export interface OldAttempt {
  ref: OldRef;
  launch: OldLaunch;
  number: number;
  round?: number | undefined;
  outcome: 'succeeded' | 'failed' | 'cancelled' | 'lost';
  discard?: true | undefined;
}

export type OldLaunch = Launch & { cursorInputs?: string };

export interface OldBlock {
  steps: OldStep[];
  deadline?: number | undefined;
  waitingSince?: number | undefined;
  halt?: Halt | undefined;
  wrapUp?: { undo: boolean; because?: 'lost' | 'rejected' | 'cleanup-owed' | undefined } | undefined;
  outputs?: Outputs | undefined;
  failure?: { error: Failure; seq: number } | undefined;
}

interface OldAsker {
  question?: OpenQuestion | undefined;
  answers?: Answer[] | undefined;
  wave?: number | undefined;
}

export interface OldStep extends OldAsker {
  status: 'pending' | 'running' | StepStatus;
  instances: OldInstance[];
  onceKey?: string | undefined;
  failure?: { error: Failure; seq: number; keepsWork?: true | undefined } | undefined;
  cutShort?: true | undefined;
  owesApproval?: true;
  heldBy?: string;
  startedAt?: number | undefined;
  finishedAt?: number | undefined;
}

/** A task that is left out is pending. */
export interface OldInstance extends OldAsker, Partial<Record<Phase, OldTask | undefined>> {
  item?: Json | undefined;
  block?: OldBlock | undefined;
  started?: number | undefined;
  effect?: number | undefined;
  once?: string | undefined;
  inputs?: string | undefined;
  namespace?: string | undefined;
  cursor?: OldCursor | undefined;
  repeatDeadline?: number | undefined;
  progress?: Progress | undefined;
  ranIn?: { try: number; index: number; namespace?: string | undefined } | undefined;
  pinned?: string | undefined;
  cleanedUp?: true | undefined;
  cleanupOwed?: true | undefined;
  underminedBy?: string | undefined;
  missed?: { differsAt?: string; itemRestarts?: true } | undefined;
  forced?: true | undefined;
  forgotten?: true | undefined;
  retired?: true | undefined;
}

export interface OldCursor {
  round: number;
  outputs: Outputs;
  inputs: string;
  seq?: number | undefined;
  spoilt?: true | undefined;
  unjudged?: { previous: Outputs } | undefined;
}

export interface OldTask {
  status: 'pending' | 'running' | 'retrying' | 'round-ended' | 'between-rounds' | 'asking' | 'open' | StepStatus;
  attempts: number;
  startedAt?: number | undefined;
  /** 0 for one whose item has left the list. */
  finishedAt?: number | undefined;
  seq?: number | undefined;
  launch?: OldLaunch | undefined;
  outputs?: Outputs | undefined;
  inputs?: string | undefined;
  reason?: string;
  error?: Failure | undefined;
  retryAt?: number | undefined;
  nextAt?: number | undefined;
  since?: number | undefined;
  uncounted?: true | undefined;
  completed?: true;
  keepsWork?: true | undefined;
  mayStillRun?: true;
  resolved?: true;
  kept?: true;
  waived?: true;
}

export interface OldRef {
  in?: [step: number, index: number][] | undefined;
  step?: number;
  index?: number;
  phase?: Phase;
}

/** Each type of change has some of these. */
export interface OldChange
  extends OldRef,
    Pick<OldInstance, 'once' | 'inputs' | 'namespace' | 'cursor' | 'repeatDeadline'> {
  type: string;
  at: number;
  ref?: OldRef;
  id: string;
  uid: string;
  name: string;
  definition: OldDefinition;
  items?: Json[] | undefined;
  carried?: { from: number[]; stale: number[]; retired: number[] } | undefined;
  onceKey?: string;
  onceKeys?: string[];
  status: StepStatus;
  cutShort?: true;
  wave: number;
  launch: OldLaunch;
  data: Json;
  tookEffect?: boolean;
  progress: Progress;
  reason: 'timeout' | 'cancel';
  error?: Failure;
  retryAt: number;
  uncounted?: true;
  outputs?: Outputs;
  nextAt: number;
  unjudged?: true;
  outcome: Omit<OldTask, 'attempts'>;
  key: string;
  question: OpenQuestion;
  answer?: Answer;
  undo?: boolean;
  because?: 'lost' | 'rejected' | 'cleanup-owed' | undefined;
  by: string;
  env: Record<string, string>;
  keep: string[];
  as: 'succeeded' | 'failed';
  dropsCursor?: true;
  result: Omit<Result, 'finishedAt'>;
  message: string;
}
