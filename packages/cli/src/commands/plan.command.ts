import { exitCodeOf } from '@kubestep/base';
import { planRun } from '@kubestep/engine';
import type { Command } from 'commander';
import { commandFormat } from '../flags/command-format.ts';
import {
  addPlaceFlags,
  addRequestFlags,
  type PlaceFlags,
  prepareRequest,
  type RequestFlags,
  runWithParams,
} from '../flags/target.ts';
import { addOutputFlag, type OutputFlags, say, sayJson, table } from '../output/print.ts';
import { countOf } from '../output/run/wording.ts';

const actions = {
  run: 'run',
  maybe: 'may run',
  skip: 'skip',
  attach: 're-attach',
  done: 'done',
  doubt: 'in doubt',
  blocked: 'blocked',
};

export function define(command: Command): void {
  addOutputFlag(addRequestFlags(addPlaceFlags(command.argument('<file>', 'the workflow file')))).action(plan);
}

async function plan(file: string, flags: PlaceFlags & RequestFlags & OutputFlags): Promise<void> {
  const workflow = await prepareRequest(file, flags);
  const stored = await runWithParams(file, flags);
  const formatCommand = commandFormat({ flags, workflow, file, secretParams: workflow.secretParams, stored });
  const planned = await planRun(workflow, { ...flags, formatCommand });
  const { namespace, steps, findings, refusals } = planned;
  const at = (level: string): typeof findings => findings.filter((finding) => finding.level === level);
  const notes = [...planned.notes, ...new Set(at('note').map(({ step, message }) => `Step "${step}": ${message}`))];
  const warnings = [...workflow.warnings, ...planned.warnings, ...at('warning').map(({ placed }) => placed)];
  const errors = [
    ...at('error').map(({ placed }) => placed),
    ...refusals.map(({ message, details }) => [message, ...details].join('\n  ')),
  ];
  // `run` checks the steps before it takes the lock.
  const code = at('error').length > 0 ? 'invalid' : (refusals[0]?.code ?? planned.reported);
  if (code) process.exitCode = exitCodeOf(code);
  if (flags.output === 'json') return sayJson({ name: workflow.name, namespace, notes, steps, warnings, errors });
  const rows = table(steps.map(({ action, step, kind, detail }) => [`  ${actions[action]}`, step, kind, detail]));
  const problems = [...warnings.map((text) => `warning: ${text}`), ...errors.map((text) => `error: ${text}`)];
  say(
    `${workflow.name} ${flags.local ? 'on this machine' : `in namespace ${namespace}`}`,
    ...notes,
    ...(rows.length > 0 ? ['', ...rows] : []),
    ...problems.flatMap((problem) => ['', problem]),
    '',
    errors.length > 0
      ? `The run would be rejected: ${countOf(errors.length, 'error')}.`
      : 'No errors found. Nothing was changed.',
  );
}
