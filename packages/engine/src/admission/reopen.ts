// The state that a retry starts from: every step is pending again, and holds the results that admission keeps.
// So the order of the graph still holds, and a step waits for one that runs again even if the step between was kept.
import type { PreparedBlock } from '@kubestep/workflow';
import { cleanupHasFailed } from '../model/debts.ts';
import type { NextTry } from '../model/next-try.ts';
import { hadBadRound, isDone } from '../model/outcome.ts';
import { pathOf } from '../model/paths.ts';
import type { Scopes } from '../model/scope.ts';
import type { Block, EarlierChanges, Instance, RunState, StepState, Task } from '../model/state.ts';
import { recount } from '../model/tally.ts';
import { actionsIn, hasEnded, pendingTask, wentWrong } from '../model/tree.ts';
import { isUndone, pinsIn } from '../model/undo.ts';
import { allSteps, type InstanceAssessment, type StepAssessment } from './assessment-result.ts';

export interface Reopening {
  before: RunState;
  next: NextTry;
  steps: readonly StepAssessment[];
  undermined: ReadonlyMap<Instance, string>;
  missed: ReadonlyMap<Instance, EarlierChanges>;
  scopes: Scopes;
  abandon: boolean;
}

export function reopen({ before, next, steps, undermined, missed, scopes, abandon }: Reopening): RunState {
  const { run, earlier } = next;
  const assessed = allSteps(steps);
  const byStep = new Map(assessed.map((one) => [one.step, one]));
  const entries = new Map(assessed.flatMap((one) => one.entries.map((entry) => [entry.instance, entry])));
  const pins = pinsIn(before.root);
  const results = run.past[before.try]?.results ?? {};

  const resetBlock = (block: Block, staysOver: boolean): void => {
    for (const step of block.steps) {
      const old = earlier.get(step) as StepState | undefined;
      step.heldBy = old && pins.get(old)?.irreversible;
      if (staysOver) {
        const { status = 'skipped', startedAt, finishedAt = 0, answers, wave } = old ?? {};
        Object.assign(step, { status, startedAt, finishedAt, answers, wave });
      } else if (step.outline.finally) {
        step.instances = [];
      }
      const [only] = step.outline.forEach ? [] : step.instances;
      const keepsItsResult =
        only !== undefined &&
        only.once === undefined &&
        entries.get(only)?.fate.action === 'keep' &&
        only.do.status === 'succeeded' &&
        !only.block;
      if (staysOver || keepsItsResult) delete results[pathOf(step)];
      step.owesApproval = (old && owesApproval(old)) || undefined;
      for (const instance of step.instances) {
        if (instance.block) resetGroup(instance, instance.block, staysOver);
        else if (!staysOver || !step.outline.finally) resetAction(instance, entries.get(instance));
      }
    }
  };

  const resetGroup = (instance: Instance, block: Block, isInKept: boolean): void => {
    const fate = entries.get(instance)?.fate;
    // One that is out of the list stays finished, so that its `finally` does not run again if it returns.
    const staysFinished = (): boolean =>
      byStep.get(instance.step)?.wanted !== false &&
      instance.do.status === 'succeeded' &&
      !actionsIn(block).some(isUndone);
    const isKept = isInKept || (fate ? fate.action === 'keep' : staysFinished());
    if (isKept)
      Object.assign(block, { wrapUp: { undo: false }, outputs: (earlier.get(block) as Block | undefined)?.outputs });
    resetBlock(block, isKept);
    const { do: task } = instance;
    // The file may give the group other outputs by now.
    const outputs = isKept
      ? (byStep.get(instance.step)?.prepared as PreparedBlock | undefined)?.outputs?.preview(scopes.ofBlock(block))
      : undefined;
    instance.do =
      isKept && hasEnded(task) ? ({ ...task, ...(outputs && { outputs }), kept: true } as Task) : pendingTask;
    Object.assign(instance, { wave: undefined, retired: undefined });
  };

  const resetAction = (instance: Instance, entry: InstanceAssessment | undefined): void => {
    const old = earlier.get(instance) as Instance;
    const { do: task, cleanup } = instance;
    const fate = entry?.fate;
    const wasUndone = isUndone(instance);
    // One that is out of the list, or that may yet keep its key, is decided when its step begins or by a later try.
    const mayStay =
      fate === undefined ||
      fate.action === 'keep' ||
      (fate.action === 'maybe' && !fate.forced && instance.once !== undefined);
    const isKept =
      mayStay &&
      !wasUndone &&
      hasEnded(task) &&
      (isDone(instance) || (task.status === 'skipped' && instance.once !== undefined));
    const isOwed =
      (cleanupHasFailed(instance) && !abandon) ||
      (wentWrong(cleanup) && instance.inputs === undefined && !abandon) ||
      (instance.cleanupOwed && !hasEnded(cleanup));
    const isCleanedUp = hasEnded(cleanup) && cleanup.status !== 'skipped';
    const pin = pins.get(old);
    const keepsCursor = !wasUndone && (isKept || fate === undefined || fate.resumes);
    const spoilt = fate ? undefined : hadBadRound(instance);
    Object.assign(instance, {
      do: isKept ? keptTask(task) : pendingTask,
      undo: pendingTask,
      cleanup: pendingTask,
      started: hasEnded(cleanup) && !isOwed ? undefined : instance.started,
      effect: wasUndone ? undefined : instance.effect,
      cleanupOwed: isOwed || undefined,
      cleanedUp: isCleanedUp || instance.cleanedUp,
      cursor:
        keepsCursor && instance.cursor
          ? { ...instance.cursor, inputs: entry?.inputs?.withoutImage ?? instance.cursor.inputs, spoilt }
          : undefined,
      pinned: wasUndone
        ? undefined
        : (instance.pinned ??
          (pin && !pin.temporary ? pin.reason : before.through && 'the release had got through in an earlier try')),
      underminedBy: fate ? undefined : undermined.get(old),
      missed: isKept || instance.cursor ? missed.get(instance) : undefined,
      forced: ((fate ?? instance).forced && !isKept) || undefined,
      answers: isKept ? instance.answers : undefined,
      ...{ question: undefined, wave: undefined, progress: undefined, repeatDeadline: undefined, retired: undefined },
    } satisfies Partial<Instance>);
    if (!entry || !isKept) return;
    if (instance.once === undefined && entry.key !== undefined && !entry.hasChanged && ranForKey(instance, entry.key))
      instance.once = entry.key;
    // What a person has said to keep is not asked about again.
    if (instance.once === undefined) instance.inputs = entry.inputs?.all ?? instance.inputs;
  };

  /** A result is never recorded under a key that it did not run for. */
  const ranForKey = (instance: Instance, key: string): boolean => {
    const { prepared } = byStep.get(instance.step) ?? {};
    const params = run.past[instance.ranIn?.try ?? 0]?.params;
    return (
      prepared?.type === 'action' &&
      prepared.once?.preview(scopes.of(instance, { ranIn: instance.ranIn, params })) === key
    );
  };

  resetBlock(run.root, false);
  const actions = actionsIn(run.root);
  const oldest = actions.reduce((first, { ranIn }) => Math.min(first, ranIn?.try ?? first), run.try);
  run.past = Object.fromEntries(Object.entries(run.past).filter(([number]) => Number(number) >= oldest));
  run.owesCleanups = actions.some(({ cleanupOwed }) => cleanupOwed) || undefined;
  run.through = (before.through && steps.every(({ step, runs }) => step.outline.finally || !runs)) || undefined;
  return recount(run);
}

const owesApproval = ({ outline, wave, owesApproval: owed }: StepState): boolean | undefined =>
  wave === undefined ? owed : outline.forEach?.waves?.includes('approve', wave);

/** Work that ended with bad outputs is done, and has no outputs. */
function keptTask(task: Task & { finishedAt: number; seq: number }): Task {
  const { attempts, startedAt, finishedAt, seq } = task;
  return wentWrong(task)
    ? { status: 'succeeded', outputs: {}, attempts, startedAt, finishedAt, seq, kept: true }
    : ({ ...task, kept: true } as Task);
}
