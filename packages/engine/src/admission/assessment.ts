// The fate of every step and item. A doubt spreads forwards, to the steps that need a result. A step that has to run
// spreads backwards, to the fresh and the cleaned-up steps that it needs. So it goes round until nothing changes.
import { canonicalJson, inOrderOfNeeds, type Json, reachable } from '@kubestep/base';
import { type Computed, limits, type PreparedBlock, type PreparedStep } from '@kubestep/workflow';
import type { OnceId } from '../model/once.ts';
import { outlinePathOf } from '../model/paths.ts';
import { namespaceFor, type Viewpoint } from '../model/scope.ts';
import type { Block, EarlierChanges, Instance, StepState } from '../model/state.ts';
import { carriedInstances } from '../model/step-start.ts';
import { actionsIn, at, hasEnded, needsOf, newBlock, newInstance } from '../model/tree.ts';
import { isUndone } from '../model/undo.ts';
import { ActionAssessor } from './action-assessor.ts';
import {
  type AssessmentInput,
  type InstanceAssessment,
  type StepAssessment,
  tryToEvaluate,
  type Upstream,
  unknownNamespace,
} from './assessment-result.ts';
import { type Fate, isToRun } from './keep-or-rerun.ts';

export class Assessment {
  readonly steps: StepAssessment[];
  /** The `once` records that it had to do without. */
  readonly unread: OnceId[];
  /** For the instances that this try leaves out, to be weighed by the try that has them again. */
  readonly missed = new Map<Instance, EarlierChanges>();
  readonly #actions: ActionAssessor;
  readonly #input: AssessmentInput;
  readonly #needed = new Set<StepState>();
  readonly #drafts = new Map<StepState, Map<number, Instance>>();
  readonly #latest = new Map<StepState, StepAssessment>();
  #instances = 0;

  get exceedsTaskLimit(): boolean {
    return this.#instances > limits.tasks;
  }

  constructor(input: AssessmentInput) {
    this.#input = input;
    this.#actions = new ActionAssessor(input, { present: this.#present, needed: this.#needed, latest: this.#latest });
    this.unread = this.#actions.unread;
    const upstream = { runs: false, differsAt: undefined, itemRestarts: false };
    for (;;) {
      const before = this.#needed.size;
      [this.unread.length, this.#instances] = [0, 0];
      this.steps = this.#assessBlock(input.next.run.root, input.workflow, upstream);
      if (this.#needed.size === before || input.next.earlier.size === 0) break;
    }
  }

  /** Only results that stay are known. */
  get #present(): Viewpoint {
    return {
      isUnknown: (step) =>
        this.#latest.get(step)?.outputsMayChange !== false ||
        this.#latest.get(step)?.runs !== false ||
        this.#isDraft(step),
      statusOf: (step) => {
        const { wanted, entries = [] } = this.#latest.get(step) ?? {};
        const earlier = this.#input.next.earlier.get(step) as StepState | undefined;
        if (this.#input.carriesOn && earlier?.finishedAt !== undefined) return earlier.status;
        return wanted === false || (entries.length > 0 && entries.every(({ fate }) => fate.action === 'skip'))
          ? 'skipped'
          : 'succeeded';
      },
    };
  }

  /** `once` will skip it, and its outputs are in a record. */
  #isDraft(step: StepState): boolean {
    return this.#latest.get(step)?.entries.some(({ instance }) => instance.do.status === 'pending') === true;
  }

  #assessBlock(block: Block, prepared: PreparedBlock, outer: Upstream): StepAssessment[] {
    const upstreams = new Map<StepState, Upstream>();
    for (const step of inOrderOfNeeds(block.steps, needsOf)) {
      const upstream = needsOf(step).reduce((sum, need): Upstream => {
        const [before, own] = [upstreams.get(need), this.#latest.get(need)];
        return {
          itemRestarts: sum.itemRestarts,
          runs: sum.runs || !!before?.runs || !!own?.runs,
          differsAt: sum.differsAt ?? own?.differsAt ?? before?.differsAt,
        };
      }, outer);
      upstreams.set(step, upstream);
      this.#latest.set(step, this.#assessStep(step, prepared, upstream));
    }
    const assessed = block.steps.map((step) => this.#latest.get(step) as StepAssessment);
    const toRun = assessed
      .filter(({ step, runs }) => runs && !step.outline.finally)
      .flatMap(({ step }) => needsOf(step));
    for (const step of this.#input.carriesOn ? [] : reachable(toRun, needsOf)) this.#needed.add(step);
    return assessed;
  }

  #assessStep(step: StepState, siblings: PreparedBlock, upstream: Upstream): StepAssessment {
    const { scopes, next, carriesOn } = this.#input;
    const prepared = at(siblings.steps, step.position);
    const earlier = next.earlier.get(step) as StepState | undefined;
    const wasEntered = carriesOn && earlier !== undefined && earlier.status !== 'pending';
    const scope = scopes.ofBlock(step.block, this.#present);
    const wanted = wasEntered
      ? earlier.startedAt !== undefined
      : prepared.when && !(step.outline.finally && readsOutcome(prepared.when))
        ? prepared.when.preview(scope)
        : !prepared.when || undefined;
    const listedBefore = step.instances.filter(({ retired }) => !retired).map(({ item }) => item ?? null);
    const items =
      wanted === false || !prepared.items ? undefined : wasEntered ? listedBefore : prepared.items.preview(scope);
    const entries = (wanted === false ? [] : this.#entriesOf(step, prepared, items)).map((entry) =>
      prepared.type === 'group'
        ? this.#assessGroup(entry, prepared, upstream)
        : this.#actions.assess(entry, prepared, siblings, upstream),
    );
    const present = new Set(entries.map(({ instance }) => instance));
    for (const instance of step.instances) if (!present.has(instance)) this.#noteMissed(instance, prepared, upstream);
    const toRun = entries.filter(({ fate }) => isToRun(fate));
    const isFresh = prepared.type === 'action' && prepared.fresh;
    const givesOther = ({ instance, fate, inner }: InstanceAssessment): boolean =>
      inner && instance.do.status === 'succeeded' && prepared.type === 'group'
        ? (prepared.outputs?.reads.steps ?? []).some(
            (read) => read.up > 0 || inner.some((one) => one.prepared.id === read.id && one.outputsMayChange),
          )
        : isToRun(fate)
          ? !isFresh
          : fate.differs === true;
    const listDiffers = items !== undefined && canonicalJson(items) !== canonicalJson(listedBefore);
    const wasWanted = earlier?.status !== 'skipped' || earlier.startedAt !== undefined;
    const differing = entries.find(({ fate }) => fate.differs);
    return {
      ...{ step, prepared, wanted, items, entries },
      runs: toRun.length > 0,
      outputsMayChange:
        !wasEntered &&
        (entries.some(givesOther) || listDiffers || (wanted === false && wasWanted && step.instances.length > 0)),
      differsAt: differing && (differing.inner?.find(({ differsAt }) => differsAt)?.differsAt ?? outlinePathOf(step)),
    };
  }

  #noteMissed(instance: Instance, prepared: PreparedStep, upstream: Upstream): void {
    if (prepared.type === 'action') {
      this.missed.set(instance, this.#actions.changesBefore(instance, prepared, upstream));
      return;
    }
    const inner = upstreamInside(instance, upstream);
    for (const { instances, position } of instance.block?.steps ?? [])
      for (const one of instances) this.#noteMissed(one, at(prepared.steps, position), inner);
  }

  /** The instances that the step will have, with their places in the present list. */
  #entriesOf(
    step: StepState,
    prepared: PreparedStep,
    items: Json[] | undefined,
  ): { instance: Instance; index: number; isKnown: boolean }[] {
    const drafts = this.#drafts.get(step) ?? new Map<number, Instance>();
    this.#drafts.set(step, drafts);
    const draft = (item: Json | undefined, index: number): Instance => {
      if (drafts.get(index)?.item !== item || !drafts.has(index)) drafts.set(index, newInstance(step, index, item));
      return drafts.get(index) as Instance;
    };
    if (prepared.items && !items) {
      const earlier = step.instances.map((instance) => ({ instance, index: instance.index, isKnown: true }));
      return [...earlier, { instance: draft(undefined, -1), index: -1, isKnown: false }];
    }
    this.#instances += items?.length ?? 1;
    if (this.exceedsTaskLimit) return [];
    const { from } = carriedInstances(step.instances, items, undefined);
    return from.map((position, index) => ({
      instance: step.instances[position] ?? draft(items?.[index], index),
      index,
      isKnown: true,
    }));
  }

  #assessGroup(
    { instance, isKnown }: { instance: Instance; isKnown: boolean },
    prepared: PreparedStep & PreparedBlock,
    upstream: Upstream,
  ): InstanceAssessment {
    const { next, scopes, carriesOn } = this.#input;
    const { step, do: task } = instance;
    instance.block ??= newBlock(next.run, instance, step.outline.group?.steps ?? []);
    const namespace = tryToEvaluate(() => ({
      value: namespaceFor(prepared, instance, scopes.of(instance, this.#present)),
    }));
    if (namespace || task.status === 'pending') instance.namespace = namespace ? namespace.value : unknownNamespace;
    const hasSucceeded = task.status === 'succeeded' || task.status === 'skipped';
    const inner = this.#assessBlock(instance.block, prepared, upstreamInside(instance, upstream));
    const fates = inner
      .filter((one) => !one.step.outline.finally)
      .flatMap(({ entries }) => entries.map(({ fate }) => fate));
    const differs = fates.some((fate) => fate.differs);
    const isOver = carriesOn ? hasEnded(task) : hasSucceeded && !fates.some(isToRun);
    const isSkipped = !hasEnded(task) && fates.every(({ action }) => action === 'skip');
    const fate: Fate = isOver
      ? { action: 'keep', reason: `it ${task.status}`, differs }
      : { action: isSkipped ? 'skip' : isKnown ? 'run' : 'maybe', reason: '', differs };
    return { instance, isKnown, inner, fate };
  }
}

function upstreamInside({ step, block }: Instance, outer: Upstream): Upstream {
  const wasUndone = step.outline.forEach?.independent === true && !!block && actionsIn(block).some(isUndone);
  return { ...outer, itemRestarts: outer.itemRestarts || wasUndone };
}

/** The condition of a `finally` step is most often about `run.status`, which nothing tells ahead. */
const readsOutcome = ({ reads }: Computed<boolean>): boolean => reads.params.length + reads.env.length === 0;
