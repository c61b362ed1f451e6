// Finding the nodes of an old run, and how they ended by the rules of its time.
import { canonicalJson } from '@kubestep/base';
import type { Failure, StepStatus, Subject } from '@kubestep/workflow';
import type { Result } from '../../../ledger/outline.ts';
import type { OldBlock, OldInstance, OldOutline, OldRef, OldRun, OldStep, OldTask, Phase } from './types.ts';

export const phases: readonly Phase[] = ['do', 'undo', 'cleanup'];

/** A block with what the stored tree leaves out. */
export interface BlockPlace {
  block: OldBlock;
  outlines: OldOutline[];
  owner?: Place | undefined;
}

export interface Place {
  around: BlockPlace;
  position: number;
  step: OldStep;
  outline: OldOutline;
  index: number;
  instance: OldInstance;
}

export const taskOf = (instance: OldInstance, phase: Phase = 'do'): OldTask =>
  instance[phase] ?? { status: 'pending', attempts: 0 };
export const hasEnded = ({ finishedAt }: OldTask): boolean => finishedAt !== undefined;
export const textOf = (item: unknown): string => (typeof item === 'string' ? item : canonicalJson(item ?? null));
export const newBlock = (outlines: readonly OldOutline[]): OldBlock => ({
  steps: outlines.map(() => ({ status: 'pending', instances: [] })),
});
export const rootOf = (run: OldRun): BlockPlace => ({ block: run.root, outlines: run.steps });
export const inside = (owner: Place): BlockPlace => ({
  block: owner.instance.block as OldBlock,
  outlines: owner.outline.group?.steps ?? [],
  owner,
});
export const blocksAround = (place: BlockPlace): BlockPlace[] => [
  place,
  ...(place.owner ? blocksAround(place.owner.around) : []),
];

/** Its instance is undefined where the step has none at that index. */
export function placeIn(around: BlockPlace, position: number, index = 0): Place {
  const step = around.block.steps[position] as OldStep;
  return {
    around,
    position,
    step,
    outline: around.outlines[position] as OldOutline,
    index,
    instance: step?.instances[index] as OldInstance,
  };
}

export const placeAt = (run: OldRun, ref: OldRef): Place =>
  placeIn(
    (ref.in ?? []).reduce((around, [step, index]) => inside(placeIn(around, step, index)), rootOf(run)),
    ref.step ?? 0,
    ref.index,
  );

export const stepsOf = (around: BlockPlace): Place[] =>
  around.block.steps.map((_, position) => placeIn(around, position));
export const itemsOf = ({ around, position, step }: Place): Place[] =>
  step.instances.map((_, index) => placeIn(around, position, index));

/** At any depth. */
export const instancesIn = (around: BlockPlace): Place[] =>
  stepsOf(around)
    .flatMap(itemsOf)
    .flatMap((place) => [place, ...(place.instance.block ? instancesIn(inside(place)) : [])]);

export const stepPath = ({ around: { owner }, outline }: Place): string =>
  (owner ? `${itemPath(owner)}/` : '') + outline.id;
const itemPath = (place: Place): string =>
  stepPath(place) + (place.outline.forEach ? `[${textOf(place.instance.item)}]` : '');
export const outlinePath = ({ around: { owner }, outline }: Place): string =>
  (owner ? `${outlinePath(owner)}/` : '') + outline.id;

export const listed = ({ instances }: OldStep): OldInstance[] => instances.filter(({ retired }) => !retired);

export function stepOutcome(step: OldStep): StepStatus {
  const statuses = new Set(listed(step).map((instance) => taskOf(instance).status));
  const worst = (['lost', 'cancelled', 'failed'] as const).find((status) => statuses.has(status));
  if (worst || step.failure) return worst ?? 'failed';
  if ([...statuses].some((status) => status !== 'succeeded' && status !== 'skipped')) return 'cancelled';
  return statuses.has('skipped') && statuses.size === 1 ? 'skipped' : 'succeeded';
}

const isTolerated = ({ outline, step }: Place): boolean => outline.continueOnError === true && !step.cutShort;
const isThrough = (place: Place): boolean =>
  ['succeeded', 'skipped'].includes(place.step.status) || (place.step.status === 'failed' && isTolerated(place));
export const mainIsThrough = (around: BlockPlace): boolean =>
  stepsOf(around).every((place) => place.outline.finally || isThrough(place));

export const cleanupIsDue = ({ outline, instance }: Place): boolean =>
  outline.kinds.cleanup !== undefined && instance.started !== undefined && !hasEnded(taskOf(instance, 'cleanup'));

function subjectOf(place: Place, phase?: Phase): Subject {
  const [step, path] = [outlinePath(place), phase ? itemPath(place) : stepPath(place)];
  return {
    step,
    ...(path !== step && { path }),
    ...(place.around.owner && { parent: itemPath(place.around.owner) }),
    ...(phase && phase !== 'do' && { phase }),
    ...(phase && place.outline.forEach && { index: place.index, item: place.instance.item ?? null }),
  };
}

export function verdictOf(top: BlockPlace): Pick<Result, 'status' | 'error'> {
  const found: { status: string; seq: number; error: Failure & Partial<Subject> }[] = [];
  const add = (
    status: string,
    fault: { error?: Failure | undefined; seq?: number | undefined } | undefined,
    subject?: Subject,
  ): void => {
    if (fault?.error) found.push({ status, seq: fault.seq ?? 0, error: { ...fault.error, ...subject } });
  };
  const visit = (around: BlockPlace, tolerated: boolean): void => {
    const { halt, failure } = around.block;
    const of = around.owner && subjectOf(around.owner, 'do');
    if (!tolerated) add('failed', failure, of);
    if (!tolerated && !mainIsThrough(around)) add(halt?.reason === 'cancel' ? 'cancelled' : 'failed', halt, of);
    for (const step of stepsOf(around)) {
      const allowed = tolerated || isTolerated(step);
      if (!allowed) add('failed', step.step.failure, subjectOf(step));
      for (const place of itemsOf(step)) {
        if (place.instance.block) visit(inside(place), allowed);
        for (const phase of place.instance.block ? [] : phases) {
          const task = taskOf(place.instance, phase);
          const isAllowed =
            phase === 'do' && (task.status === 'failed' ? allowed : task.status === 'cancelled' && tolerated);
          if (hasEnded(task) && !isAllowed) add(task.status, task, subjectOf(place, phase));
        }
      }
    }
  };
  visit(top, false);
  const [first] = found.sort((a, b) => Number(b.status === 'lost') - Number(a.status === 'lost') || a.seq - b.seq);
  if (first) return { status: first.status as 'failed', error: first.error };
  const left = stepsOf(top).find((place) => !isThrough(place)) ?? instancesIn(top).find(cleanupIsDue);
  if (!left) return { status: 'succeeded' };
  const message = `${top.owner ? 'it was stopped' : 'the run ended'} before step "${stepPath(left)}" was through`;
  return { status: top.owner ? 'cancelled' : 'failed', error: { code: 'failed', message } };
}
