// A workflow that has run by itself, and is now used by another, has its `once` records under its own name.
import { idsAtPath, type OnceId } from '../ledger/once.ts';
import { actionItems } from '../plan/refusals.ts';
import { allSteps, type StepPlan } from '../plan/step-plan.ts';
import type { OnceRecords } from '../storage/once-records.ts';

/** A warning for each step of a used file that would run, though it has succeeded for its key under that file's name. */
export async function recordsOfUsedFiles(once: OnceRecords, steps: readonly StepPlan[]): Promise<string[]> {
  const pairs = allSteps(steps).flatMap(({ prepared, items }) => {
    const workflow = prepared.type === 'group' ? prepared.usedName : undefined;
    const inner = workflow === undefined ? [] : actionItems(allSteps(items[0]?.inner ?? []));
    return inner.flatMap(({ id, verdict }): [OnceId, OnceId][] => {
      if (!id || workflow === undefined || verdict.action !== 'run') return [];
      const path = id.step.slice(id.step.indexOf(`${prepared.id}/`) + prepared.id.length + 1);
      return idsAtPath({ ...id, workflow }, path).map((own) => [id, own]);
    });
  });
  await once.prefetch(pairs.map(([, own]) => own));
  const warnings = pairs.flatMap(([{ step }, own]) => {
    const { record } = once.known(own) ?? {};
    if (record?.status !== 'succeeded') return [];
    return `step "${step}" would run, though it succeeded as "${own.step}" of workflow "${own.workflow}" in run ${record.run}. A "once" record belongs to its workflow.`;
  });
  return [...new Set(warnings)];
}
