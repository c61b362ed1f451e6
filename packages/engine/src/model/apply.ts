// The state that a change leads to. It is deterministic, so a stored journal replays to the state that wrote it.
// It changes the tree in place, since copying a step with 10,000 items for each change would grow as the square.
import type { ChangeOf, StoredChange } from './changes.ts';
import { failedCleanups } from './debts.ts';
import { mainStepsAreThrough } from './outcome.ts';
import { applyQuestion } from './questions.ts';
import { applyResolution } from './resolution.ts';
import type { Block, RunState, StepState } from './state.ts';
import { applyEntering } from './step-start.ts';
import { touchAll, updateInstance, updateStep } from './tally.ts';
import { applyToTask } from './tasks.ts';
import { blockAt, blockRef, blocksAround, emptyRunTally, instanceAt, newBlock, stepAt, stepsIn } from './tree.ts';
import { isPaused, retime } from './waiting.ts';

export function open({ id, uid, name, namespace, definition, at }: ChangeOf<'opened'>): RunState {
  const { steps, ...facts } = definition;
  const run = {
    ...facts,
    id,
    uid,
    name,
    namespace,
    seq: 1,
    startedAt: at,
    try: 1,
    past: {},
    untidy: new Map(),
    tally: emptyRunTally(),
  } as RunState;
  run.root = newBlock(run, undefined, steps);
  run.root.deadline = run.timeout === undefined ? undefined : at + run.timeout;
  return run;
}

export function apply(run: RunState, change: StoredChange): void {
  run.seq++;
  const block = blockAt(run, 'ref' in change ? change.ref : 'in' in change ? change : {});
  transform(run, block, change);
  for (const around of blocksAround(block)) retime(around, change.at);
}

function transform(run: RunState, block: Block, change: StoredChange): void {
  const { seq } = run;
  const { at } = change;
  const setStep = (position: number, news: Partial<StepState>): void => {
    const step = stepAt(run, { ...blockRef(block), step: position });
    updateStep(step, () => Object.assign(step, news));
  };
  switch (change.type) {
    case 'opened':
    case 'replaced':
      throw new RangeError(`a run cannot be ${change.type} by a change`);
    case 'step-entered':
      applyEntering(stepAt(run, change), change);
      break;
    case 'step-skipped':
      setStep(change.step, { status: 'skipped', finishedAt: at });
      break;
    case 'step-refused':
      setStep(change.step, { status: 'failed', failure: { error: change.error, seq }, finishedAt: at });
      break;
    case 'step-ended':
      setStep(change.step, { status: change.status, cutShort: change.cutShort, finishedAt: at });
      break;
    case 'wave-started':
      setStep(change.step, { wave: change.wave });
      break;
    case 'asked':
    case 'answered':
    case 'question-dropped':
      applyQuestion(run, change);
      break;
    case 'released':
      run.untidy.delete(change.key);
      run.tally.untidyFailures.delete(change.key);
      run.tally.changed.add(block);
      break;
    case 'halted':
      block.halt = { reason: change.reason, error: change.error, seq };
      touchAll(block);
      break;
    case 'wrapping-up':
      block.wrapUp = { undo: change.undo, because: change.because };
      block.tally.agenda = undefined;
      if (!block.owner && mainStepsAreThrough(block)) run.through = true;
      run.tally.changed.add(block);
      break;
    case 'outputs-evaluated':
      block.outputs = change.outputs ?? {};
      block.failure = change.error && { error: change.error, seq };
      run.tally.changed.add(block);
      break;
    case 'cleanups-paid':
      run.owesCleanups = undefined;
      touchAll(block);
      break;
    case 'cleanups-waived':
      for (const { instance } of failedCleanups(run))
        updateInstance(instance, { cleanup: Object.assign({ waived: true }, instance.cleanup) });
      break;
    case 'paused':
    case 'resumed':
      applyPause(run, change);
      break;
    case 'overtaken':
      run.overtakenBy = change.by;
      break;
    case 'accepted':
      Object.assign(run, { env: change.env, keep: change.keep, overtakenBy: undefined });
      break;
    case 'forgotten':
      updateInstance(instanceAt(run, change.ref), { forgotten: true });
      break;
    case 'resolved':
      applyResolution(run, change);
      break;
    case 'finished':
      run.result = { ...change.result, finishedAt: at };
      break;
    default:
      applyToTask(run, change);
  }
}

function applyPause(run: RunState, change: ChangeOf<'paused' | 'resumed'>): void {
  const underWay = stepsIn(run.root).flatMap(({ tally }) => [...tally.underWay]);
  for (const instance of change.type === 'resumed' ? underWay : []) {
    const { do: task, repeatDeadline } = instance;
    if (task.status !== 'between-rounds' || repeatDeadline === undefined || !isPaused(instance.step)) continue;
    instance.repeatDeadline = repeatDeadline + change.at - Math.max(task.since, run.paused?.at ?? 0);
  }
  run.paused = change.type === 'paused' ? { by: change.by, at: change.at } : undefined;
  for (const { block } of underWay) if (block) retime(block, change.at);
  touchAll(run.root);
}
