// A `once` step that is moved into a group or a used file gets another path, and so loses sight of its records.
import { actionsIn, type PreparedStep, type PreparedWorkflow } from '@kubestep/workflow';
import { allSteps, type StepAssessment } from '../admission/assessment-result.ts';
import { actionEntries } from '../admission/refusals.ts';
import type { OnceRecord } from '../model/once.ts';
import { outlinePathOf } from '../model/paths.ts';
import type { Records } from '../storage/records.ts';

const usedNames = (steps: readonly PreparedStep[]): string[] =>
  steps.flatMap((step) => (step.type === 'group' ? [step.usedName ?? [], usedNames(step.steps)].flat() : []));

/** A warning for each step that would run, though a step of its id has succeeded for its key under another path. */
export async function movedOnceSteps(
  records: Records,
  workflow: PreparedWorkflow,
  steps: readonly StepAssessment[],
): Promise<string[]> {
  const toRun = actionEntries(allSteps(steps)).filter(({ key, fate }) => key !== undefined && fate.action === 'run');
  if (toRun.length === 0) return [];
  // Someone who may run a workflow need not be allowed to list its records.
  const list = async (group: string): Promise<OnceRecord[]> =>
    (await records.list({ kind: 'once', group })).flatMap((stored) => records.tryParse<OnceRecord>(stored) ?? []);
  const lists = await Promise.all(
    [...new Set([workflow.name, ...usedNames(workflow.steps)])].map((group) => list(group).catch(() => [])),
  );
  const present = new Set([...actionsIn(workflow.steps)].map(({ path }) => path));
  const strays = lists
    .flat()
    .filter(
      (record) => record.status === 'succeeded' && !(record.workflow === workflow.name && present.has(record.step)),
    );
  const byIdAndKey = new Map(
    strays.map((record) => [JSON.stringify([record.step.split('/').at(-1), record.key]), record]),
  );
  const warnings = toRun.flatMap(({ instance: { step }, key }) => {
    const record = byIdAndKey.get(JSON.stringify([step.outline.id, key]));
    if (!record) return [];
    const place = `"${record.step}"${record.workflow === workflow.name ? '' : ` of workflow "${record.workflow}"`}`;
    return [
      `step "${outlinePathOf(step)}" would run, though it succeeded as ${place} in run ${record.run}. A "once" record belongs to a path, and does not move with its step.`,
    ];
  });
  return [...new Set(warnings)];
}
