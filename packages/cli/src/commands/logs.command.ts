import { didYouMean, KubestepError } from '@kubestep/base';
import type { Command } from 'commander';
import { addWorkflowArgument, findTarget } from '../flags/target.ts';
import { addOutputFlag, type OutputFlags, remark, say, sayJson } from '../output/print.ts';
import { requireRun } from './require-run.ts';
import { addUnmaskedFlag, isNamedBy, type LogFlags, logLine, runLogs } from './run-logs.ts';

export function define(command: Command): void {
  addUnmaskedFlag(addOutputFlag(addWorkflowArgument(command)))
    .argument('[step]', 'the path of a step, such as migrate or tenant[eu]/migrate')
    .option('-f, --follow', 'go on until the run ends')
    .option('--run-id <id>', 'the run (default: the last)')
    .action(logs);
}

async function logs(
  workflow: string,
  step: string | undefined,
  flags: LogFlags & OutputFlags & { runId?: string },
): Promise<void> {
  const target = await findTarget(workflow, flags);
  const stored = await requireRun(target, flags);
  if (stored.uid === undefined)
    throw new KubestepError('failed', `only the result of run ${stored.run.id} is still stored`);
  // The items and inner steps of a step that has not begun are not known yet.
  const mayBeInside = (path: string): boolean =>
    !stored.result && (step?.startsWith(`${path}/`) || step?.startsWith(`${path}[`) || false);
  if (!stored.steps.some(({ path = '' }) => isNamedBy(step, path) || mayBeInside(path))) {
    throw new KubestepError(
      'invalid',
      `run ${stored.run.id} has no step "${step}".${didYouMean(step ?? '', [...new Set(stored.steps.map((row) => row.step))])}`,
    );
  }
  await runLogs(workflow, target, stored, step, flags).forEach((entry) => {
    if (entry.type === 'notice') remark(`! ${entry.text}`);
    else if (flags.output === 'json') sayJson({ ...entry, type: undefined, hasSecret: undefined, key: undefined });
    else say(logLine(entry));
  });
}
