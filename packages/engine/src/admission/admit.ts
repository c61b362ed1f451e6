// What a `run` command means, and what happens to each stored result. It is pure: `run` acts on what it gives and
// `plan` prints that, so the two cannot disagree.
import { limits, Secrets } from '@kubestep/workflow';
import { open } from '../model/apply.ts';
import { failedCleanups } from '../model/debts.ts';
import { type Definition, definitionOf } from '../model/definition.ts';
import { type NextTry, nextTry } from '../model/next-try.ts';
import { type OnceId, onceIdOf } from '../model/once.ts';
import { outlinePathOf } from '../model/paths.ts';
import { Scopes } from '../model/scope.ts';
import type { RunState } from '../model/state.ts';
import { actionsIn } from '../model/tree.ts';
import { underminedIn } from '../model/undo.ts';
import { briefKey, type HistoryEntry } from '../storage/history.ts';
import { runLock } from '../storage/lock.ts';
import { Assessment } from './assessment.ts';
import { allSteps, type StepAssessment } from './assessment-result.ts';
import { chooseRun, differences, laterSuccess, type RunChoice } from './choice.ts';
import type { AdmissionInput, Refusal } from './input.ts';
import { obstaclesFrom, recordIsGone, retryRefusals } from './obstacles.ts';
import { actionEntries, carryOnFindings, doubtRefusals, flagRefusals, grouped } from './refusals.ts';
import { reopen } from './reopen.ts';

export interface Admission {
  choice: RunChoice;
  /** The id of the run, and the name of its lock. */
  id: string;
  lock: string;
  /** Why the command does nothing. The first decides its exit code. */
  refusals: Refusal[];
  notes: string[];
  warnings: string[];
  /** The fate of each step and item. */
  steps: StepAssessment[];
  /** Records to read, before asking again. */
  unread: OnceId[];
  /** Runs whose work is to be waited for, before asking again. */
  unsettled: RunState[];
  /** Open runs that it ends, runs whose failed cleanups it gives up, and open runs whose record is gone. */
  superseded: RunState[];
  waived: RunState[];
  vanished: string[];
  definition?: Definition | undefined;
  /** For a retry: the state to go on from. */
  reopened?: RunState | undefined;
  /** For a run that is carried on: `--keep` accepts what has changed around it. */
  accepts?: boolean | undefined;
}

export function lockOf({ workflow: { name, lock } }: Pick<AdmissionInput, 'workflow'>, id: string): string {
  return lock === false ? runLock(name, id) : (lock ?? name);
}

export function admit(input: AdmissionInput): Admission {
  const { workflow, request, stored, fresh } = input;
  const choice = chooseRun(input);
  const id = 'run' in choice ? choice.run.id : (request.runId ?? fresh.id);
  const admission: Admission = {
    choice,
    id,
    lock: lockOf(input, id),
    refusals: [],
    notes: [],
    warnings: [],
    steps: [],
    unread: [],
    unsettled: [],
    superseded: [],
    waived: [],
    vanished: [],
  };
  if (choice.type === 'refuse') return { ...admission, refusals: [choice.refusal] };
  if (choice.type === 'recall' || choice.type === 'report')
    return { ...admission, warnings: [laterSuccess(stored.history, id) ?? []].flat() };

  const before = choice.type === 'new' ? undefined : choice.run;
  if (choice.type === 'new' && choice.because) admission.notes.push(choice.because);
  if (choice.type === 'retry') admission.refusals.push(...retryRefusals(choice.run, workflow, request));
  addObstacles(admission, input);

  const { rerun, keep, origin } = request;
  const definition = definitionOf(workflow, before?.uid ?? fresh.uid, {
    lock: admission.lock,
    origin,
    rerun: rerun?.length ? [...rerun] : undefined,
    keep: keep?.length ? [...keep] : undefined,
  });
  const opening = {
    type: 'opened' as const,
    ...fresh,
    id,
    name: workflow.name,
    namespace: stored.namespace,
    definition,
    at: input.now,
  };
  const next: NextTry = before ? nextTry(before, definition, input.now) : { run: open(opening), earlier: new Map() };
  const scopes = new Scopes(new Secrets(workflow.secrets), stored.context);
  const undermined = before ? underminedIn(before.root) : new Map();
  const { steps, unread, missed, exceedsTaskLimit } = new Assessment({
    workflow,
    request,
    stored,
    next,
    scopes,
    undermined,
    carriesOn: choice.type === 'carry-on',
  });
  if (exceedsTaskLimit) {
    const message = `its steps and their items come to more than the limit of ${limits.tasks} tasks in one run`;
    return { ...admission, refusals: [{ code: 'invalid', message: `the workflow is too large: ${message}` }] };
  }
  const all = allSteps(steps);
  const entries = actionEntries(all);
  Object.assign(admission, { steps, unread, definition });
  admission.refusals.unshift(...flagRefusals(workflow, request, all));
  admission.warnings.push(
    ...grouped(
      entries.filter(({ fate }) => fate.warning),
      ({ fate }) => fate.warning ?? '',
    ),
  );
  const skipped = new Map(
    entries.filter(({ fate }) => fate.action === 'skip').map((entry) => [outlinePathOf(entry.instance.step), entry]),
  );
  for (const [path, { instance, key = '', namespace }] of skipped) {
    const { record } = stored.once(onceIdOf(instance, key, namespace)) ?? {};
    // Where each item has a key of its own, another item's key is no later release.
    const isShared = entries.every(
      (other) => other.key === key || other.instance.step.outline !== instance.step.outline,
    );
    admission.warnings.push(...[(isShared && laterKey(stored.history, path, key, record?.run)) || []].flat());
  }

  if (choice.type === 'carry-on') {
    const { refusals, warnings, accepts } = carryOnFindings(choice.run, workflow, request, all);
    return {
      ...admission,
      refusals: [...admission.refusals, ...refusals],
      warnings: [...admission.warnings, ...warnings],
      accepts,
    };
  }
  admission.refusals.push(...doubtRefusals(workflow.name, request, entries, before));
  if (!before) return admission;
  const changes = differences(before, workflow);
  if (changes.length > 0) admission.notes.push(`since the run failed: ${changes.join('; ')}`);
  if (
    before.digest !== workflow.digest &&
    actionsIn(before.root).some(({ do: task, inputs }) => task.status === 'succeeded' && inputs === undefined)
  ) {
    admission.warnings.push(
      'the file has changed, and kubestep 0.1 did not store what each step ran with. Name an edited step with --rerun.',
    );
  }
  if (admission.refusals.length > 0 || unread.length > 0) return admission;
  return {
    ...admission,
    reopened: reopen({ before, next, steps, undermined, missed, scopes, abandon: request.abandon === true }),
  };
}

function addObstacles(admission: Admission, input: AdmissionInput): void {
  const { workflow, request, stored, liveRuns } = input;
  const startsAnew = admission.choice.type !== 'carry-on';
  // With no lock, other open runs are in no one's way.
  const ignoresOpen = workflow.lock === false && !request.abandon;
  const entries = stored.history.filter(
    ({ id, result, blocked }) => id !== admission.id && !liveRuns?.has(id) && (result ? blocked : !ignoresOpen),
  );
  const gone = entries.filter(({ id, result }) => !result && !stored.runs.get(id)).map(({ id }) => id);
  if (request.abandon) admission.vanished = gone;
  else admission.refusals.push(...gone.map((id) => recordIsGone(id, workflow.name)));
  for (const run of [...stored.neighbours, ...entries.flatMap(({ id }) => stored.runs.get(id) ?? [])]) {
    const { refusals, unsettled } = obstaclesFrom(run, input, startsAnew);
    admission.refusals.push(...refusals);
    admission.unsettled.push(...unsettled);
    const isOwn = run.name === workflow.name;
    const isInTheWay =
      isOwn ||
      obstaclesFrom(run, { ...input, request: { ...request, abandon: false } }, startsAnew).refusals.length > 0;
    if (!run.result ? isInTheWay : isOwn && !stored.history.find(({ id }) => id === run.id)?.result)
      admission.superseded.push(run);
    else if (run.result && request.abandon && failedCleanups(run).length > 0) admission.waived.push(run);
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
  { choice, unsettled, refusals: [refusal] }: Admission,
  { workflow, request }: AdmissionInput,
): boolean {
  const mayBecomeRetry =
    choice.type === 'new' && request.retryFailed === true && unsettled.some(({ name }) => name === workflow.name);
  return unsettled.length > 0 && (!refusal || (mayBecomeRetry && refusal.code === 'locked'));
}
