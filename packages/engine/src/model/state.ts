// A run as a tree: a block has steps, a step has an instance for each item, and an instance of a group has a block.
// `apply` makes each stored change to it. Links upwards and tallies are derived, and all else is stored in a snapshot.
import type { Json, Outputs } from '@kubestep/base';
import type { Answer, Failure, Progress, RunInfo, RunStatus, StepStatus, Subject } from '@kubestep/workflow';
import type { Definition, StepOutline } from './definition.ts';

export interface RunState extends Omit<Definition, 'steps'>, Pick<RunInfo, 'id' | 'name' | 'namespace'> {
  /** Tells this run from a later one with the same id. */
  uid: string;
  /** How many changes made this state. It orders what happened, whatever the clocks of the runners say. */
  seq: number;
  startedAt: number;
  /** 1, and one more for each `--retry-failed`. */
  try: number;
  root: Block;
  /** What earlier tries ran with, by their number. */
  past: Record<number, PastTry>;
  /** All main steps have got through, so the release is in place whatever fails after them. */
  through?: true | undefined;
  /** The cleanups that an earlier try owes come before all else. */
  owesCleanups?: true | undefined;
  paused?: { by: string; at: number } | undefined;
  /** Another workflow that ran under its lock while it was parked. */
  overtakenBy?: string | undefined;
  result?: Result | undefined;
  /** Ended attempts whose work has not been tidied away, by key. */
  untidy: Map<string, EndedAttempt>;
  tally: RunTally;
}

export interface PastTry {
  params: Record<string, Json>;
  /** By path. A step that is not here has the result that it has in the next try. */
  results: Record<string, { status: string; outputs: Outputs | Outputs[] }>;
}

export interface Result {
  status: RunStatus;
  error?: (Failure & Partial<Subject>) | undefined;
  finishedAt: number;
  /** Another run took its place before it was through. */
  superseded?: true | undefined;
}

/** The steps of the workflow, or of one item of a group. */
export interface Block {
  type: 'block';
  run: RunState;
  owner: Instance | undefined;
  steps: StepState[];
  deadline?: number | undefined;
  /** Its clock stands still while it only waits for a person. */
  waitingSince?: number | undefined;
  halt?: Halt | undefined;
  /** Set once the main steps are over. */
  wrapUp?: WrapUp | undefined;
  outputs?: Outputs | undefined;
  /** Its `outputs` could not be evaluated. */
  failure?: Fault | undefined;
  tally: BlockTally;
}

export interface Fault {
  error: Failure;
  seq: number;
}

export interface Halt extends Fault {
  reason: 'cancel' | 'timeout';
}

export interface WrapUp {
  undo: boolean;
  /** Why a block that failed is not undone. */
  because?: 'lost' | 'rejected' | 'cleanup-owed' | undefined;
}

export interface StepState extends Asker {
  type: 'step';
  block: Block;
  position: number;
  outline: StepOutline;
  status: 'pending' | 'running' | StepStatus;
  /** One per item, or one in all. A pending step has them only in a reopened run. */
  instances: Instance[];
  /** The `once` key that all its items share. */
  onceKey?: string | undefined;
  /** Its `if` or `forEach` could not be evaluated, or a gate among its waves was not passed. */
  failure?: (Fault & { keepsWork?: true | undefined }) | undefined;
  /** It failed because of a cancel or a timeout around it, which `continueOnError` does not cover. */
  cutShort?: true | undefined;
  /** The position in its `waves`. */
  wave?: number | undefined;
  /** An earlier try did not get past each gate among its waves. */
  owesApproval?: true | undefined;
  /** The path of the irreversible step, this one or one that needs it, that started in an earlier try. */
  heldBy?: string | undefined;
  startedAt?: number | undefined;
  finishedAt?: number | undefined;
  tally: StepTally;
}

/** An `approve` step's instance, or a step with a gate among its waves. */
export interface Asker {
  question?: OpenQuestion | undefined;
  answers?: Answer[] | undefined;
}

export interface OpenQuestion {
  /** An answer names it, and so serves this one asking. */
  id: string;
  text: string;
  askedAt: number;
  expiresAt?: number | undefined;
}

export interface Instance extends Asker {
  type: 'instance';
  step: StepState;
  index: number;
  item?: Json | undefined;
  do: Task;
  undo: Task;
  cleanup: Task;
  /** For a group. */
  block?: Block | undefined;
  /** The `seq` at which it first started, which makes its `cleanup` due. */
  started?: number | undefined;
  /** The `seq` at which it took effect, which makes its `undo` due if the run fails. */
  effect?: number | undefined;
  /** The `once` key that it ran for. */
  once?: string | undefined;
  /** A hash of its body, its files and its namespace. A run of format 1 has none. */
  inputs?: string | undefined;
  /** Unless it is the run's. */
  namespace?: string | undefined;
  wave?: number | undefined;
  /** How far `repeat` has got. */
  cursor?: Cursor | undefined;
  repeatDeadline?: number | undefined;
  progress?: Progress | undefined;
  /** Set if it ran in an earlier try. Its `undo` and `cleanup` see what it saw then. */
  ranIn?: { try: number; index: number; namespace?: string | undefined } | undefined;
  /** Why the effect that it had in an earlier try is never undone. */
  pinned?: string | undefined;
  /** Its `cleanup` ran in an earlier try. */
  cleanedUp?: true | undefined;
  /** Its `cleanup` failed in an earlier try. */
  cleanupOwed?: true | undefined;
  /** The undone step that it ran on in an earlier try. It is noted while its item is not listed, in case that returns. */
  underminedBy?: string | undefined;
  /** What happened before it in the tries that left it out, as when its item was not listed. */
  missed?: EarlierChanges | undefined;
  /** It runs even if its `once` record says that it has succeeded. */
  forced?: true | undefined;
  /** A person has removed its `once` record. */
  forgotten?: true | undefined;
  /** Its item left the list when the run was reopened. It stays for the `undo` and `cleanup` that it is owed. */
  retired?: true | undefined;
}

/** What the steps before an instance do in a retry, as far as that bears on its result. */
export interface EarlierChanges {
  /** A step that it needs runs again. */
  runs?: true | undefined;
  /** The path of one that does so with other inputs. */
  differsAt?: string | undefined;
  /** A step whose result it reads runs again. */
  read?: { path: string; part: 'outputs' | 'status' } | undefined;
  /** The independent item around it was undone. */
  itemRestarts?: true | undefined;
}

export interface Cursor {
  /** The last round that has ended, and its outputs. */
  round: number;
  outputs: Outputs;
  /** A hash of the step's inputs, without its image. */
  inputs: string;
  seq: number;
  /** The next round has run, and its outputs could not be used. It is set where the task no longer tells that. */
  spoilt?: true | undefined;
  /** No runner with the file saw that round end, so `until` is still to be evaluated. It also reads `previous`. */
  unjudged?: { previous: Outputs } | undefined;
}

export type Phase = 'do' | 'undo' | 'cleanup';

/** One of the three tasks of an instance. */
export interface TaskNode {
  instance: Instance;
  phase: Phase;
}

export type Node = Block | StepState | Instance;

export type Task = { attempts: number; startedAt?: number | undefined } & (
  | { status: 'pending' }
  | { status: 'running'; launch: AttemptRecord }
  /** `uncounted`: its runner died, and it is idempotent. */
  | { status: 'retrying'; retryAt: number; error: Failure; uncounted?: true | undefined }
  /** A round has ended, and `until` has not been evaluated. */
  | { status: 'round-ended'; outputs: Outputs; inputs: string }
  | { status: 'between-rounds'; nextAt: number; since: number }
  | { status: 'asking' }
  /** A group whose block is under way. */
  | { status: 'open' }
  | EndedTask
);

export type EndedTask = Outcome & {
  finishedAt: number;
  seq: number;
  resolved?: true | undefined;
  /** From an earlier try. */
  kept?: true | undefined;
  /** A `cleanup` that did not succeed, and that no one is held to any more. */
  waived?: true | undefined;
};

export type Outcome =
  | { status: 'succeeded'; outputs: Outputs }
  /** By `once`, or by the `if` of an `undo` or a `cleanup`. */
  | { status: 'skipped'; outputs: Outputs; reason: string }
  /** `completed`: the work ran to its end, and only its outputs were bad. `keepsWork`: a "not yet" at a gate. */
  | { status: 'failed' | 'cancelled'; error: Failure; completed?: true | undefined; keepsWork?: true | undefined }
  | { status: 'lost'; error: Failure; mayStillRun?: true | undefined };

/** `run-timeout` is also for the timeout of a group. */
export type StopReason = 'timeout' | 'run-timeout' | 'cancel' | 'interrupt';

/** One attempt under way. */
export interface AttemptRecord {
  key: string;
  deadline: number;
  timeout: number;
  /** Its retry policy allows a further attempt. */
  mayRetry: boolean;
  /** Under `repeat`: the hash for the cursor. */
  cursorInputs?: string | undefined;
  checkpoint?: Json | undefined;
  stopping?: StopReason | undefined;
}

export interface EndedAttempt extends TaskNode {
  launch: AttemptRecord;
  number: number;
  round?: number | undefined;
  outcome: 'succeeded' | 'failed' | 'cancelled' | 'lost';
  /** Another round, or another attempt of the round, follows. */
  discard?: true | undefined;
}

export interface RunTally {
  /** The nodes about which there may be something new to decide. */
  changed: Set<Node>;
  /** Lost steps, and gates that were not passed. */
  undoBlockers: Set<Instance | StepState>;
  /** By key: attempts that went wrong, and whose work is still being stopped or tidied away. */
  untidyFailures: Map<string, Instance>;
  /** Ended attempts that no one has begun to tidy. */
  toTidy: string[];
  askers: Set<Instance | StepState>;
  instances: number;
}

export interface BlockTally {
  /** Of its own main steps. `failing` are bound to fail the block. */
  main: number;
  running: number;
  through: number;
  failing: number;
  /** Of its own steps. */
  cleanupsDue: number;
  /** Of tasks at any depth. */
  working: number;
  betweenRounds: number;
  asking: number;
  /** What is left of its wrap-up, next one last. Worked out when first needed. */
  agenda?: { unsafe: boolean; tasks: TaskNode[] } | undefined;
}

export interface StepTally {
  underWay: Set<Instance>;
  /** About to start, which takes a moment. Only a runner has any. */
  claimed: Set<Instance>;
  /** No instance before this index is pending and unclaimed. */
  next: number;
  listed: number;
  failed: number;
  /** Lost or cancelled. */
  fatal: number;
  /** By wave: how many have used it up. */
  inWave: number[];
  /** Those that succeeded in an earlier try, whether or not they are still listed. */
  kept: number;
}
