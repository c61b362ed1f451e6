// The fates of thousands of items, as one row for each step of the file.
import { groupBy } from '@kubestep/base';
import { allSteps, type InstanceAssessment, type StepAssessment } from '../admission/assessment-result.ts';
import type { Fate } from '../admission/keep-or-rerun.ts';
import { outlinePathOf, pathOf } from '../model/paths.ts';

export interface PlannedStep {
  /** The path without items. */
  step: string;
  kind: string;
  action: 'run' | 'maybe' | 'skip' | 'attach' | 'done' | 'doubt' | 'blocked';
  detail: string;
  /** For a step that runs for items: the fate of each. */
  items?: { path: string; action: PlannedStep['action']; reason: string }[];
}

/** A row takes the first of these that one of its items has. */
const weightiestFirst: Fate['action'][] = ['blocked', 'doubt', 'attach', 'run', 'maybe', 'skip', 'keep'];
const mostNamed = 3;

const actionOf = (action: Fate['action']): PlannedStep['action'] => (action === 'keep' ? 'done' : action);

export function plannedSteps(top: readonly StepAssessment[]): PlannedStep[] {
  const byPath = groupBy(allSteps(top), ({ step }) => outlinePathOf(step));
  return [...byPath].map(([path, all]) => rowOf(path, all));
}

function rowOf(step: string, all: readonly StepAssessment[]): PlannedStep {
  const {
    prepared,
    step: { outline },
  } = all[0] as StepAssessment;
  const row = { step, kind: outline.kinds.do };
  const entries = all.flatMap((one) => one.entries);
  if (all.every(({ wanted }) => wanted === false)) return { ...row, action: 'skip', detail: 'its "if" is false' };
  const fate = weightiestFirst.find((action) => entries.some((entry) => entry.fate.action === action));
  if (!fate) return { ...row, action: 'done', detail: 'its list is empty' };
  const chosen = entries.filter((entry) => entry.fate.action === fate);
  const isUncertain = fate === 'run' && all.some(({ wanted }) => wanted === undefined);
  const hasItems = entries.some(({ instance }) => pathOf(instance) !== step);
  const isListKnown = entries.every(({ isKnown }) => isKnown);
  const runs = fate === 'run' || fate === 'maybe';
  const details = [
    ...(hasItems ? [isListKnown ? countOf(chosen, entries.length) : ofUnknownList(chosen, entries)] : []),
    ...[...new Set(chosen.map((entry) => entry.fate.reason))].slice(0, mostNamed),
    ...(isUncertain ? ['depends on its "if"'] : []),
    ...(runs && prepared.type === 'action'
      ? (['undo', 'cleanup'] as const).filter((body) => prepared[body]).map((body) => `has ${body}`)
      : []),
    ...(runs && prepared.waves
      ? [
          `in waves of ${prepared.waves.map((wave) => (wave === 'approve' ? wave : 'count' in wave ? wave.count : `${wave.percent}%`)).join(', ')}`,
        ]
      : []),
  ];
  const items = entries
    .filter(({ isKnown }) => isKnown)
    .map(({ instance, fate: own }) => ({ path: pathOf(instance), action: actionOf(own.action), reason: own.reason }));
  // A list that is not known yet does not make the step itself uncertain.
  const action = isUncertain
    ? 'maybe'
    : fate === 'maybe' && chosen.every(({ isKnown }) => !isKnown) && all.every(({ wanted }) => wanted)
      ? 'run'
      : actionOf(fate);
  return { ...row, action, detail: details.filter(Boolean).join('; '), ...(hasItems && { items }) };
}

function countOf(chosen: readonly InstanceAssessment[], total: number, noun = 'item'): string {
  if (chosen.length === total) return `${total} ${noun}${total === 1 ? '' : 's'}`;
  const names =
    chosen.length > 0 && chosen.length <= mostNamed
      ? `: ${chosen.map(({ instance }) => pathOf(instance)).join(', ')}`
      : '';
  return `${chosen.length} of ${total} ${noun}s${names}`;
}

function ofUnknownList(chosen: readonly InstanceAssessment[], entries: readonly InstanceAssessment[]): string {
  const [earlier, meant] = [entries, chosen].map((list) => list.filter(({ isKnown }) => isKnown)) as [
    InstanceAssessment[],
    InstanceAssessment[],
  ];
  if (earlier.length === 0) return 'for each item of a list that the run will make';
  return `the run makes its list anew: for any new item, and ${countOf(meant, earlier.length, 'earlier item')}`;
}
