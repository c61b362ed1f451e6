import { type ActionStep, ownReads, type PreparedBlock, type Reads } from '@kubestep/workflow';
import { type OnceId, onceIdOf } from '../model/once.ts';
import { hadBadRound, isDone } from '../model/outcome.ts';
import { isNamedIn, outlinePathOf } from '../model/paths.ts';
import { inputsOf, namespaceFor, type Viewpoint } from '../model/scope.ts';
import type { EarlierChanges, Instance, StepState } from '../model/state.ts';
import { blocksAround, hasEnded } from '../model/tree.ts';
import { isUndone } from '../model/undo.ts';
import {
  type AssessmentInput,
  type InstanceAssessment,
  type StepAssessment,
  tryToEvaluate,
  type Upstream,
  unknownNamespace,
} from './assessment-result.ts';
import { paramHasChanged } from './choice.ts';
import { type Evidence, fateOf } from './keep-or-rerun.ts';

/** What the assessment has found so far. */
export interface Findings {
  /** Only results that stay are known. */
  present: Viewpoint;
  /** The steps that a step which has to run needs. */
  needed: ReadonlySet<StepState>;
  latest: ReadonlyMap<StepState, StepAssessment>;
}

export class ActionAssessor {
  /** The `once` records that it had to do without. */
  readonly unread: OnceId[] = [];
  readonly #input: AssessmentInput;
  readonly #findings: Findings;
  readonly #pastInputs = new Map<Instance, InstanceAssessment['inputs']>();
  readonly #readSteps = new WeakMap<PreparedBlock, Set<string>>();

  constructor(input: AssessmentInput, findings: Findings) {
    this.#input = input;
    this.#findings = findings;
  }

  assess(
    entry: { instance: Instance; index: number; isKnown: boolean },
    step: ActionStep,
    siblings: PreparedBlock,
    upstream: Upstream,
  ): InstanceAssessment {
    const { scopes, stored, request, next, undermined, carriesOn } = this.#input;
    const { instance, index } = entry;
    const { do: task, ranIn } = instance;
    const isKnown = entry.isKnown && blocksAround(instance.step.block).every(({ owner }) => owner?.index !== -1);
    const scope = scopes.of({ ...instance, index }, this.#findings.present);
    const pastScope = ranIn && scopes.of(instance, { ranIn: { ...ranIn, index } });
    const placed = isKnown
      ? (tryToEvaluate(() => [namespaceFor(step, instance, scope)]) ??
        (pastScope && tryToEvaluate(() => [namespaceFor(step, instance, pastScope)])))
      : undefined;
    const [namespace] = placed ?? [unknownNamespace];
    const key = isKnown && namespace !== unknownNamespace ? step.once?.preview(scope) : undefined;
    if (
      carriesOn &&
      (task.status !== 'pending' ||
        (next.earlier.get(instance.step) as StepState | undefined)?.finishedAt !== undefined)
    ) {
      const isOver = hasEnded(task) || task.status === 'pending';
      return {
        instance,
        isKnown,
        key,
        fate: isOver
          ? { action: 'keep', reason: task.status }
          : {
              action: task.status === 'running' ? 'attach' : 'run',
              reason: task.status === 'running' ? 'it was started by an earlier runner' : '',
            },
      };
    }

    const result = instance.step.outline.finally ? 'none' : resultOf(instance);
    const hasRun = result !== 'none' && result !== 'skipped';
    if (hasRun && pastScope && !this.#pastInputs.has(instance))
      this.#pastInputs.set(
        instance,
        tryToEvaluate(() => inputsOf(step, pastScope, namespace)),
      );
    const inputs = this.#pastInputs.get(instance);
    const ownChange = hasRun ? this.#changeOf(instance, step, inputs, result === 'rounds') : undefined;
    const id = key === undefined ? undefined : onceIdOf(instance, key, namespace);
    const found = id && stored.once(id);
    if (id && !found) this.unread.push(id);
    const hasKey = step.once !== undefined && instance.once !== undefined && result !== 'none';
    const isSameKey = key === instance.once && namespace === instance.namespace;
    // The run's own state says more than the record that was made from it.
    const isOwn = hasKey && isSameKey && found?.record?.runUid === next.run.uid && hasRun;
    const record = step.once && key === undefined ? 'unknown' : isOwn ? undefined : found?.record;
    const recordCursor = record !== 'unknown' && step.repeat && record?.cursor;
    const presentInputs = recordCursor ? tryToEvaluate(() => inputsOf(step, scope, namespace)) : undefined;
    const earlier = next.earlier.get(instance) as Instance | undefined;
    const { runs, differsAt, read, itemRestarts } = hasRun ? this.changesBefore(instance, step, upstream) : {};
    const rerun = instance.missed?.runs ? 'has run again' : 'runs again';
    const readChange = read && `it reads the ${read.part} of step "${read.path}", which ${rerun}`;
    const fate = fateOf({
      ...{ step, result, ownChange, readChange, record, itemRestarts: !!itemRestarts, earlierRuns: !!runs },
      lastRoundHadBadOutputs: hadBadRound(instance) === true,
      isResolved: hasEnded(task) && task.resolved === true,
      isForgotten: instance.forgotten === true || (instance.forced === true && task.status === 'pending'),
      isCleanedUp:
        instance.cleanedUp === true ||
        (instance.cleanup.status !== 'skipped' && (instance.cleanup.attempts > 0 || hasEnded(instance.cleanup))) ||
        instance.cleanupOwed === true,
      underminedBy: earlier && undermined.get(earlier),
      earlierChange:
        differsAt === undefined ? readChange : `it needs step "${differsAt}", which ${rerun} with other inputs`,
      isNeeded: this.#findings.needed.has(instance.step),
      outputsAreRead: result === 'bad-outputs' && this.#isRead(step.id, siblings),
      key: hasKey ? (key === undefined ? 'unknown' : isSameKey ? 'same' : 'changed') : undefined,
      recordCursorDiffers:
        !!recordCursor && presentInputs !== undefined && presentInputs.withoutImage !== recordCursor.inputs,
      flags: { rerun: !carriesOn && isNamedIn(request.rerun, instance), keep: isNamedIn(request.keep, instance) },
    } satisfies Evidence);
    const action = fate.action === 'run' && !isKnown ? 'maybe' : fate.action;
    return {
      instance,
      isKnown,
      key,
      namespace,
      inputs,
      hasChanged: ownChange !== undefined,
      fate: { ...fate, action },
    };
  }

  #changeOf(
    instance: Instance,
    step: ActionStep,
    inputs: InstanceAssessment['inputs'],
    isCursor: boolean,
  ): string | undefined {
    const { workflow, next } = this.#input;
    const before = next.run.past[instance.ranIn?.try ?? 0]?.params ?? {};
    const read = [step.body, step.namespace].flatMap((part) => part?.reads.params ?? []);
    const param = read.find((name) => paramHasChanged(before, workflow.params, name));
    const change = `its inputs have changed${param === undefined ? '' : ` (param "${param}")`}`;
    // A run of format 1 has no hashes.
    if (instance.inputs === undefined) return param === undefined ? undefined : change;
    return (isCursor ? inputs?.withoutImage === instance.cursor?.inputs : inputs?.all === instance.inputs)
      ? undefined
      : change;
  }

  /** Those of this try, and of the earlier ones that left the instance out. */
  changesBefore({ step, missed }: Instance, prepared: ActionStep, upstream: Upstream): EarlierChanges {
    return {
      runs: upstream.runs || missed?.runs,
      differsAt: upstream.differsAt ?? missed?.differsAt,
      read: this.#changedRead(step, prepared) ?? missed?.read,
      itemRestarts: upstream.itemRestarts || missed?.itemRestarts,
    };
  }

  #changedRead(step: StepState, prepared: ActionStep): EarlierChanges['read'] {
    const blocks = blocksAround(step.block);
    for (const { up, id, outputs } of [prepared.body, prepared.namespace].flatMap((part) => part?.reads.steps ?? [])) {
      const read = blocks[up]?.steps.find(({ outline }) => outline.id === id);
      const hasFailed = read && (this.#input.next.earlier.get(read) as StepState | undefined)?.status === 'failed';
      if (read && (outputs || hasFailed) && this.#findings.latest.get(read)?.outputsMayChange)
        return { path: outlinePathOf(read), part: outputs ? 'outputs' : 'status' };
    }
    return undefined;
  }

  #isRead(id: string, block: PreparedBlock): boolean {
    const readsIn = ({ steps, outputs }: PreparedBlock, depth: number): string[] => {
      const bodies = steps.flatMap((step) => (step.type === 'action' ? [step.undo, step.cleanup] : []));
      const own = [
        ...steps.flatMap(ownReads),
        ...[outputs, ...bodies].flatMap((part): Reads[] => (part ? [part.reads] : [])),
      ];
      const ids = own.flatMap((reads) =>
        reads.steps.filter((read) => read.outputs && read.up === depth).map((read) => read.id),
      );
      return [...ids, ...steps.flatMap((step) => (step.type === 'group' ? readsIn(step, depth + 1) : []))];
    };
    if (!this.#readSteps.has(block)) this.#readSteps.set(block, new Set(readsIn(block, 0)));
    return this.#readSteps.get(block)?.has(id) === true;
  }
}

function resultOf(instance: Instance): Evidence['result'] {
  const { do: task, cursor } = instance;
  if (task.status === 'skipped' && instance.effect === undefined)
    return instance.once === undefined ? 'none' : 'skipped';
  if (isUndone(instance)) return 'tried';
  if (isDone(instance)) return task.status === 'succeeded' ? 'done' : 'bad-outputs';
  return cursor ? 'rounds' : task.startedAt === undefined ? 'none' : 'tried';
}
