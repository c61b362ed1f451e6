// The stored journal is a list of these, so their shape is part of the record format. Each holds its decision as
// data, so that a journal replays the same when the rules change.
import type { Json, Outputs } from '@kubestep/base';
import type { Answer, Failure, Progress } from '@kubestep/workflow';
import type { Definition } from './definition.ts';
import type {
  AttemptRecord,
  Cursor,
  Halt,
  OpenQuestion,
  Outcome,
  Phase,
  Result,
  StepState,
  StopReason,
  WrapUp,
} from './state.ts';

export interface BlockRef {
  /** The position and the index of each group on the way in. */
  in?: [step: number, index: number][] | undefined;
}

export interface StepRef extends BlockRef {
  step: number;
}

export interface TaskRef extends StepRef {
  index: number;
  phase: Phase;
}

/** What a step that begins takes over from an earlier try, by the indexes that its instances had. */
export interface CarriedInstances {
  /** For each item, or -1. */
  from: number[];
  /** Results that no longer count, since the `once` key is another. */
  stale: number[];
  retired: number[];
}

/** What an instance starts with. */
export interface StartFacts {
  once?: string | undefined;
  inputs?: string | undefined;
  namespace?: string | undefined;
  /** From the `once` record of an earlier run. */
  cursor?: Omit<Cursor, 'seq'> | undefined;
  repeatDeadline?: number | undefined;
}

export type Change =
  | { type: 'opened'; id: string; uid: string; name: string; namespace: string; definition: Definition }
  /** The state after it is in the snapshot that is stored with it. */
  | { type: 'replaced' }
  | ({
      type: 'step-entered';
      items?: Json[] | undefined;
      carried?: CarriedInstances | undefined;
      onceKey?: string | undefined;
    } & StepRef)
  | ({ type: 'step-skipped' } & StepRef)
  | ({ type: 'step-refused'; error: Failure } & StepRef)
  | ({ type: 'step-ended'; status: StepState['status']; cutShort?: true | undefined } & StepRef)
  | ({ type: 'wave-started'; wave: number } & StepRef)
  | { type: 'group-opened'; ref: TaskRef; namespace?: string | undefined }
  | ({ type: 'attempt-started'; ref: TaskRef; launch: AttemptRecord } & StartFacts)
  | { type: 'checkpointed'; ref: TaskRef; data: Json; tookEffect?: boolean | undefined }
  | { type: 'progressed'; ref: TaskRef; progress: Progress }
  | { type: 'stopping'; ref: TaskRef; reason: StopReason }
  /** The work provably never began, so the attempt does not count. */
  | { type: 'attempt-withdrawn'; ref: TaskRef }
  | { type: 'attempt-failed'; ref: TaskRef; error: Failure; retryAt: number; uncounted?: true | undefined }
  | { type: 'round-ended'; ref: TaskRef; outputs: Outputs }
  /** `unjudged`: another run takes this one's place, so its runner could not evaluate `until`. */
  | { type: 'round-continued'; ref: TaskRef; nextAt: number; unjudged?: true | undefined }
  /** A step begins from an unjudged cursor. Once it has claimed its `once` record, that round is restored. */
  | ({ type: 'rounds-resumed'; ref: TaskRef } & StartFacts)
  | { type: 'round-restored'; ref: TaskRef }
  | { type: 'task-ended'; ref: TaskRef; outcome: Outcome; once?: string | undefined; namespace?: string | undefined }
  | { type: 'released'; key: string }
  /** With no `index`, these three are about a gate among a step's waves. */
  | { type: 'asked'; ref: AskerRef; question: OpenQuestion; inputs?: string | undefined }
  | { type: 'answered'; ref: AskerRef; answer: Answer | undefined; undo?: true | undefined }
  | { type: 'question-dropped'; ref: AskerRef }
  | ({ type: 'halted' } & Omit<Halt, 'seq'> & BlockRef)
  | ({ type: 'wrapping-up' } & WrapUp & BlockRef)
  | ({ type: 'outputs-evaluated'; outputs?: Outputs | undefined; error?: Failure | undefined } & BlockRef)
  | { type: 'cleanups-paid' }
  | { type: 'cleanups-waived' }
  | { type: 'paused'; by: string }
  | { type: 'resumed' }
  | { type: 'overtaken'; by: string }
  /** A person lets the run go on, though something around it has changed. */
  | { type: 'accepted'; env: Record<string, string>; keep: string[] }
  | { type: 'forgotten'; ref: TaskRef }
  | {
      type: 'resolved';
      ref: TaskRef;
      as: 'succeeded' | 'failed';
      outputs?: Outputs | undefined;
      dropsCursor?: true | undefined;
    }
  | { type: 'finished'; result: Omit<Result, 'finishedAt'> };

export type AskerRef = StepRef & { index?: number | undefined };

/** `at` is in milliseconds since the epoch. */
export type StoredChange = Change & { at: number };

export type ChangeOf<Type extends Change['type']> = Extract<StoredChange, { type: Type }>;
