// The public events that stored changes stand for, the same for a runner and for those who follow it.
import { formatDuration } from '@kubestep/base';
import {
  maskStored,
  type Progress,
  type RunEvent,
  type RunMode,
  type StepStatus,
  type StepSummary,
  type Subject,
} from '@kubestep/workflow';
import { commandLine } from './advice.ts';
import type { StoredChange } from './changes.ts';
import { subjectOf } from './paths.ts';
import { isoTime, questionOf } from './questions.ts';
import type { Instance, RunState, StepState, StopReason, TaskNode } from './state.ts';
import { infoOf, summarize, summarizeStep, summarizeTask, waveOf } from './summary.ts';
import { roundOf } from './tasks.ts';
import { askerAt, blockAt, hasEnded, kindOf, nodeAt, phases, stepAt, stepsIn, taskOf, workOf } from './tree.ts';

const stopping: Record<StopReason, string> = {
  timeout: 'timed out, stopping',
  'run-timeout': 'the run timed out, stopping',
  cancel: 'cancelled, stopping',
  interrupt: 'interrupted, stopping',
};

const subjectOfAsker = (asker: Instance | StepState): Subject =>
  subjectOf(asker.type === 'step' ? asker : workOf(asker));

/** What a newcomer to the run is told: where it stands, and whom it waits for. */
export function openingEvents(run: RunState, mode: RunMode, time: string): RunEvent[] {
  const started: RunEvent = { type: 'run-started', time, run: infoOf(run), mode, steps: summarize(run) };
  if (run.result) return [started];
  const paused: RunEvent[] = run.paused ? [{ type: 'run-paused', time, by: run.paused.by }] : [];
  return [started, ...[...run.tally.askers].flatMap((asker) => asked(run, asker, time)), ...paused];
}

function asked(run: RunState, asker: Instance | StepState, time: string): RunEvent[] {
  const question = questionOf(asker);
  if (!question) return [];
  const command = commandLine({ verb: 'approve', workflow: run.name, step: question.path });
  return [{ type: 'approval-requested', time, ...subjectOfAsker(asker), question, command }];
}

export function attemptStarted(node: TaskNode, time: string): Extract<RunEvent, { type: 'step-started' }> {
  const round = roundOf(node);
  return {
    type: 'step-started',
    time,
    ...subjectOf(node),
    kind: kindOf(node),
    attempt: taskOf(node).attempts,
    ...(round !== undefined && { round }),
  };
}

export function progressEvent(node: TaskNode, progress: Progress): RunEvent {
  const message = `${progress.done}${progress.total === undefined ? '' : ` of ${progress.total}`}`;
  return { type: 'step-progress', time: progress.at, ...subjectOf(node), message, progress };
}

const finished = (summary: StepSummary, time: string): RunEvent => ({
  type: 'step-finished',
  time,
  ...summary,
  status: summary.status as StepStatus,
});

/** `run` is the state after the change. The end of the run is left to the caller, who may have more to do first. */
export function eventsOf(run: RunState, change: StoredChange): RunEvent[] {
  const time = isoTime(change.at);
  switch (change.type) {
    case 'step-entered': {
      const step = stepAt(run, change);
      const { forEach, kinds } = step.outline;
      return forEach
        ? [{ type: 'step-started', time, ...subjectOf(step), kind: kinds.do, attempt: 1, items: step.tally.listed }]
        : [];
    }
    case 'step-skipped':
    case 'step-refused':
      return [finished(summarizeStep(stepAt(run, change)), time)];
    case 'step-ended':
      return stepAt(run, change).outline.forEach ? [finished(summarizeStep(stepAt(run, change)), time)] : [];
    case 'wave-started':
      return waveStarted(stepAt(run, change), time);
    case 'group-opened':
    case 'round-restored':
    case 'attempt-started':
      return [attemptStarted(nodeAt(run, change.ref), time)];
    case 'progressed':
      return [progressEvent(nodeAt(run, change.ref), change.progress)];
    case 'stopping':
      return [{ type: 'step-progress', time, ...subjectOf(nodeAt(run, change.ref)), message: stopping[change.reason] }];
    case 'attempt-failed': {
      const node = nodeAt(run, change.ref);
      const message = change.uncounted
        ? `${change.error.message}; it is idempotent, so it runs again`
        : `attempt ${taskOf(node).attempts} failed: ${change.error.message}; next attempt in ${formatDuration(change.retryAt - change.at)}`;
      return [{ type: 'step-progress', time, ...subjectOf(node), message, warning: true }];
    }
    case 'round-continued': {
      const node = nodeAt(run, change.ref);
      const { round = 0, outputs = {} } = node.instance.cursor ?? {};
      return [
        {
          type: 'round-finished',
          time,
          ...subjectOf(node),
          round,
          outputs: maskStored(outputs),
          nextAt: isoTime(change.nextAt),
        },
      ];
    }
    case 'task-ended':
      return [finished(summarizeTask(nodeAt(run, change.ref)), time)];
    case 'asked': {
      const asker = askerAt(run, change.ref);
      return [...(asker.type === 'instance' ? [attemptStarted(workOf(asker), time)] : []), ...asked(run, asker, time)];
    }
    case 'answered': {
      const asker = askerAt(run, change.ref);
      const { answer } = change;
      const said: RunEvent[] = answer ? [{ type: 'approval-answered', time, ...subjectOfAsker(asker), answer }] : [];
      return [
        ...said,
        ...(asker.type === 'instance' ? [finished(summarizeTask(workOf(asker)), time)] : waveStarted(asker, time)),
      ];
    }
    case 'question-dropped': {
      const message = 'its question is dropped, since the run goes no further';
      return [{ type: 'step-progress', time, ...subjectOfAsker(askerAt(run, change.ref)), message, warning: true }];
    }
    case 'halted': {
      const { owner } = blockAt(run, change);
      return [
        {
          type: 'step-progress',
          time,
          ...(owner && subjectOf(workOf(owner))),
          message: change.error.message,
          warning: true,
        },
      ];
    }
    case 'paused':
      return [{ type: 'run-paused', time, by: change.by }];
    case 'resumed':
      return [{ type: 'run-resumed', time }];
    default:
      return [];
  }
}

function waveStarted(step: StepState, time: string): RunEvent[] {
  const wave = waveOf(step, step.wave);
  const isGate = step.outline.forEach?.waves?.[step.wave ?? 0] === 'approve';
  return wave && !isGate ? [{ type: 'wave-started', time, ...subjectOf(step), wave }] : [];
}

/** For a follower that has missed changes which are now only in a snapshot: what has ended since it last looked. */
export function eventsSince(run: RunState, seq: number, time: string): RunEvent[] {
  const ended = stepsIn(run.root).flatMap((step) => {
    const tasks = step.instances.flatMap((instance) =>
      phases.flatMap((phase) => {
        const task = instance[phase];
        return hasEnded(task) && task.seq > seq ? [{ seq: task.seq, summary: summarizeTask({ instance, phase }) }] : [];
      }),
    );
    const last = tasks.reduce((latest, task) => Math.max(latest, task.seq), 0);
    return step.outline.forEach && step.finishedAt !== undefined && last > 0
      ? [...tasks, { seq: last + 0.5, summary: summarizeStep(step) }]
      : tasks;
  });
  const events = ended
    .sort((a, b) => a.seq - b.seq)
    .map(({ summary }) => finished(summary, summary.finishedAt ?? time));
  return [...events, ...[...run.tally.askers].flatMap((asker) => asked(run, asker, time))];
}
