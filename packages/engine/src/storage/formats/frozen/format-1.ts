// Format 1 left some decisions to the reader. They are made here as 0.1.0 made them, which gives changes of format 2.
import { canonicalJson, groupBy } from '@kubestep/base';
import {
  instancesIn,
  listed,
  mainIsThrough,
  newBlock,
  phases,
  placeAt,
  rootOf,
  stepOutcome,
  stepsOf,
  taskOf,
  verdictOf,
} from './tree.ts';
import type { OldChange, OldInstance, OldResult, OldRun } from './types.ts';

export function translateFormat1(run: OldRun, change: OldChange): OldChange {
  const root = rootOf(run);
  const { step } = placeAt(run, change);
  switch (change.type) {
    case 'step-entered': {
      const byItem = groupBy([...step.instances.entries()], ([, { item }]) => canonicalJson(item ?? null));
      const matches = (change.items ?? [undefined]).map((item) => byItem.get(canonicalJson(item ?? null))?.shift());
      const isStale = ({ once }: OldInstance, key: string | undefined): boolean =>
        once !== undefined && key !== undefined && key !== once;
      const carried = {
        from: matches.map((match) => match?.[0] ?? -1),
        stale: matches.flatMap((match, index) =>
          match && isStale(match[1], change.onceKeys?.[index]) ? [match[0]] : [],
        ),
        retired: [...byItem.values()].flat().flatMap(([index, { started }]) => (started === undefined ? [] : [index])),
      };
      const keys = new Set(change.onceKeys);
      return { ...change, carried, ...(keys.size === 1 && { onceKey: change.onceKey ?? ([...keys][0] as string) }) };
    }
    case 'step-ended':
      return { ...change, status: stepOutcome(step) };
    case 'wrapping-up': {
      const isLost = instancesIn(root).some(({ instance }) =>
        phases.some((phase) => instance[phase]?.status === 'lost'),
      );
      const hasFailed = !mainIsThrough(root);
      return { ...change, undo: hasFailed && !isLost, because: hasFailed && isLost ? 'lost' : undefined };
    }
    case 'finished':
    case 'superseded': {
      const verdict = verdictOf(root);
      const isCut =
        change.type === 'superseded' && verdict.status === 'failed' && !verdict.error?.step && !run.root.halt;
      const cut = {
        status: 'cancelled',
        error: { code: 'failed', message: change.message },
        superseded: true,
      } as const;
      return { ...change, type: 'finished', result: isCut ? cut : verdict };
    }
    default:
      return change;
  }
}

export function reopenFormat1(before: OldRun, { definition, at }: OldChange): OldRun {
  const earlier = new Map(
    stepsOf(rootOf(before)).flatMap((place) => (place.outline.finally ? [] : [[place.outline.id, place]])),
  );
  const results = [...earlier].flatMap(([id, { step, outline }]): [string, OldResult][] => {
    const each = listed(step).map((instance) => taskOf(instance).outputs ?? {});
    return step.status === 'pending'
      ? []
      : [[id, { status: step.status, outputs: outline.forEach ? each : (each[0] ?? {}) }]];
  });
  const keep = (instance: OldInstance, index: number): OldInstance => {
    const task = taskOf(instance);
    const [undone, cleanedUp] = [instance.undo?.status === 'succeeded', instance.cleanup?.status === 'succeeded'];
    const isKept =
      task.status === 'succeeded' && !undone && (!instance.cleanup?.attempts || instance.once !== undefined);
    const hasRun = instance.started !== undefined || task.status !== 'pending';
    return {
      ...{ item: instance.item, once: instance.once, do: isKept ? { ...task, kept: true } : undefined },
      ranIn: instance.ranIn ?? (hasRun ? { try: before.try, index } : undefined),
      started: cleanedUp ? undefined : instance.started,
      effect: undone ? undefined : instance.effect,
      cleanedUp: (isKept && cleanedUp) || undefined,
    };
  };
  const { id, uid, name, namespace, startedAt } = before;
  const root = { ...newBlock(definition.steps), deadline: definition.timeout && at + definition.timeout };
  const past = { ...before.past, [before.try]: { params: before.params, results: Object.fromEntries(results) } };
  const run = {
    ...definition,
    id,
    uid,
    name,
    namespace,
    startedAt,
    root,
    past,
    seq: before.seq + 1,
    try: before.try + 1,
    untidy: [],
  };
  for (const { step, outline } of stepsOf(rootOf(run))) {
    const match = earlier.get(outline.id);
    if (match && !outline.finally && !match.outline.forEach === !outline.forEach)
      step.instances = match.step.instances.map(keep);
  }
  return run;
}
