// What a `run` command means, and what happens to each stored result. It is pure: `run` acts on what it gives and
// `plan` prints that, so the two cannot disagree.
import { groupBy } from '@kubestep/base';
import { limits, Secrets } from '@kubestep/workflow';
import { failedCleanups } from '../ledger/debts.ts';
import { hasActed, isDone, newLedger, worksIn } from '../ledger/ledger.ts';
import type { OnceId } from '../ledger/once.ts';
import { type Definition, definitionOf } from '../ledger/outline.ts';
import { outlinePathOf } from '../ledger/paths.ts';
import { outputsOf } from '../ledger/standing.ts';
import type { Retry } from '../schedule/apply.ts';
import { Scopes } from '../schedule/scope.ts';
import type { RunState } from '../schedule/state.ts';
import { runningTasks } from '../schedule/tree.ts';
import { briefKey, type HistoryEntry } from '../storage/history.ts';
import { runLock } from '../storage/lock.ts';
import { carryOnRefusals } from './carry-on.ts';
import { chooseRun, differences, laterSuccess, type RunChoice, repeatedBy } from './choice.ts';
import { Forecast } from './forecast.ts';
import { quiet } from './frame.ts';
import type { PlanInput, Refusal } from './input.ts';
import { recordIsGone, refusalFrom, repeatRefusals, retryRefusals, waivedBy } from './obstacles.ts';
import { actionItems, flagRefusals, grouped, verdictRefusals } from './refusals.ts';
import { allSteps, droppedBy, type ItemPlan, type StepPlan } from './step-plan.ts';
import { describeReason } from './wording.ts';

export interface CommandPlan {
  choice: RunChoice;
  /** The id of the run. */
  id: string;
  /** Why the command does nothing. The first decides its exit code. */
  refusals: Refusal[];
  notes: string[];
  warnings: string[];
  steps: StepPlan[];
  /** Records to read, before asking again. */
  unread: OnceId[];
  /** Runs whose work is to be waited for, before asking again. */
  unsettled: RunState[];
  /** Open runs that it ends, runs whose failed cleanups it gives up, and open runs whose record is gone. */
  superseded: RunState[];
  waived: RunState[];
  vanished: string[];
  definition: Definition;
  retry?: Retry | undefined;
}

export function lockOf({ workflow: { name, lock } }: Pick<PlanInput, 'workflow'>, id: string): string {
  return lock === false ? runLock(name, id) : (lock ?? name);
}

export function planCommand(input: PlanInput): CommandPlan {
  const { workflow, request, stored, fresh } = input;
  const choice = chooseRun(input);
  const before = 'run' in choice ? choice.run : undefined;
  const run = {
    id: before?.id ?? request.runId ?? fresh.id,
    uid: before?.uid ?? fresh.uid,
    name: workflow.name,
    namespace: stored.namespace,
  };
  const earlier = choice.type === 'carry-on' ? choice.run.try : undefined;
  const [rerun, keep] = (['rerun', 'keep'] as const).map((flag) => [
    ...new Set([...(earlier?.[flag] ?? []), ...(request[flag] ?? [])]),
  ]);
  const flags = { rerun: rerun?.length ? rerun : undefined, keep: keep?.length ? keep : undefined };
  const definition = definitionOf(workflow, run.uid, { lock: lockOf(input, run.id), origin: request.origin, ...flags });
  const plan: CommandPlan = {
    ...{ choice, id: run.id, definition, refusals: [], notes: [], warnings: [], steps: [] },
    ...{ unread: [], unsettled: [], superseded: [], waived: [], vanished: [] },
  };
  if (choice.type === 'refuse') return { ...plan, refusals: [choice.refusal] };
  if (choice.type === 'recall' || choice.type === 'report')
    return { ...plan, warnings: [laterSuccess(stored.history, run.id) ?? []].flat() };

  if (choice.type === 'new' && choice.because) plan.notes.push(choice.because);
  if (choice.type === 'retry') plan.refusals.push(...retryRefusals(choice.run, definition, request));
  if (choice.type === 'retry' && !input.isSettled && runningTasks(choice.run).length > 0)
    plan.unsettled.push(choice.run);
  addObstacles(plan, input);

  const scopes = new Scopes(new Secrets(workflow.secrets), run, stored.context);
  const forecast = new Forecast({ ...stored, run, workflow, definition, scopes, unread: plan.unread });
  const top = {
    parent: before?.ledger ?? newLedger(),
    prepared: workflow,
    outlines: definition.steps,
    place: { namespace: undefined },
  };
  const frame = { ...top, owner: undefined, outer: undefined, independent: undefined, inFinally: false };
  plan.steps = forecast.block(frame, undefined, quiet, earlier && before?.root).steps;
  if (forecast.exceedsTaskLimit) {
    const message = `its steps and their items come to more than the limit of ${limits.tasks} tasks in one run`;
    return {
      ...plan,
      steps: [],
      unread: [],
      refusals: [{ code: 'invalid', message: `the workflow is too large: ${message}` }],
    };
  }
  const all = allSteps(plan.steps);
  const items = actionItems(all);
  plan.refusals.unshift(...flagRefusals(workflow, request, all));
  plan.warnings.push(...warningsAbout(items, stored.history));
  if (choice.type === 'carry-on')
    return {
      ...plan,
      refusals: [
        ...plan.refusals,
        ...carryOnRefusals(
          choice.run,
          workflow,
          request,
          all.flatMap((step) => step.items),
        ),
      ],
    };
  plan.refusals.push(...verdictRefusals(workflow.name, request, items, before?.id));
  if (!before) {
    const failed = stored.runs.get(repeatedBy(input, stored.history) ?? '');
    return { ...plan, refusals: [...plan.refusals, ...(failed ? repeatRefusals(failed, workflow, request) : [])] };
  }
  const changes = differences(before, workflow);
  if (changes.length > 0) plan.notes.push(`since the run failed: ${changes.join('; ')}`);
  if (
    before.try.digest !== workflow.digest &&
    worksIn(before.ledger).some((work) => hasActed(work) && isDone(work) && work.basis.inputs === undefined)
  )
    plan.warnings.push(
      'the file has changed, and the run does not say what each step ran with. Name an edited step with --rerun.',
    );
  return {
    ...plan,
    retry: {
      definition,
      dropped: droppedBy(all),
      waived: waivedBy(before, definition, request).map(({ work }) => work),
    },
  };
}

function warningsAbout(items: readonly ItemPlan[], history: readonly HistoryEntry[]): string[] {
  const warningOf = ({ verdict }: ItemPlan): string => {
    if (verdict.action !== 'keep') return '';
    const outputs = outputsOf(verdict.work.end);
    if (verdict.despite) return `it is kept, as "once" says, though ${describeReason(verdict.despite)}`;
    return typeof outputs === 'string' && !verdict.work.end?.resolved
      ? `it is kept, and its outputs are not known: ${outputs}`
      : '';
  };
  const once = groupBy(
    items.filter(({ id }) => id),
    ({ account }) => outlinePathOf(account.step),
  );
  const outdated = [...once].flatMap(([path, own]) => {
    const { verdict } = own.find((item) => item.verdict.action === 'skip') ?? {};
    // Where each item has a key of its own, another item's key is no later release.
    const isShared = new Set(own.map(({ id }) => id?.key)).size === 1;
    return (
      (verdict?.action === 'skip' && isShared && laterKey(history, path, verdict.record.key, verdict.record.run)) || []
    );
  });
  return [...grouped(items.filter(warningOf), warningOf), ...outdated];
}

function addObstacles(plan: CommandPlan, input: PlanInput): void {
  const { workflow, request, stored, liveRuns, isSettled } = input;
  const startsAnew = plan.choice.type !== 'carry-on';
  // With no lock, other open runs are in no one's way.
  const ignoresOpen = workflow.lock === false && !request.abandon;
  const entries = stored.history.filter(
    ({ id, result, blocked }) => id !== plan.id && !liveRuns?.has(id) && (result ? blocked : !ignoresOpen),
  );
  const gone = entries.filter(({ id, result }) => !result && !stored.runs.get(id)).map(({ id }) => id);
  if (request.abandon) plan.vanished = gone;
  else plan.refusals.push(...gone.map((id) => recordIsGone(id, workflow.name)));
  for (const run of [...stored.neighbours, ...entries.flatMap(({ id }) => stored.runs.get(id) ?? [])]) {
    const { result } = run.try;
    const refusal = refusalFrom(run, input, startsAnew);
    if (refusal) plan.refusals.push(refusal);
    if (!result && !isSettled) plan.unsettled.push(run);
    const isOwn = run.name === workflow.name;
    const isInTheWay = isOwn || refusalFrom(run, { ...input, request: { ...request, abandon: false } }, startsAnew);
    if (!result ? isInTheWay : isOwn && !stored.history.find(({ id }) => id === run.id)?.result)
      plan.superseded.push(run);
    else if (result && request.abandon && failedCleanups(run.ledger).length > 0) plan.waived.push(run);
  }
}

/** A warning for a `once` key that counts as done, though the step has run for another key since. */
export function laterKey(
  history: readonly HistoryEntry[],
  step: string,
  key: string,
  ranIn: string | undefined,
): string | undefined {
  const later = history.findLast(({ onceKeys }) => onceKeys && Object.hasOwn(onceKeys, step));
  const isLater = later && history.indexOf(later) > history.findIndex(({ id }) => id === ranIn);
  const other = isLater ? later.onceKeys?.[step] : undefined;
  if (other === undefined || other === briefKey(key)) return undefined;
  return `step "${step}" does not run again for the key "${key}". It has run for "${other}" since, in run ${later?.id}, and that is still in place`;
}

/** Whether to wait for the work of other runs and ask again. One that is in the way may turn out to be the one to retry. */
export function settlesFirst(
  { choice, unsettled, refusals: [refusal] }: CommandPlan,
  { workflow, request }: PlanInput,
): boolean {
  const mayBecomeRetry =
    choice.type === 'new' && request.retryFailed === true && unsettled.some(({ name }) => name === workflow.name);
  return unsettled.length > 0 && (!refusal || (mayBecomeRetry && refusal.code === 'locked'));
}
