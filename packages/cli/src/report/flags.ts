import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';

export interface ReportTarget {
  format: 'junit' | 'json';
  file: string;
}

export interface ReportFlags {
  output?: 'text' | 'json';
  report?: ReportTarget[];
}

export function addReportFlags(command: Command): Command {
  return command
    .addOption(
      new Option('-o, --output <format>', 'json prints one event a line').choices(['text', 'json']).default('text'),
    )
    .option('--report <format=file>', 'write junit=FILE or json=FILE at the end (repeatable)', addTarget);
}

function addTarget(text: string, earlier: ReportTarget[] = []): ReportTarget[] {
  const [, format, file] = /^([^=]*)=(.+)$/s.exec(text) ?? [];
  if ((format !== 'junit' && format !== 'json') || file === undefined) {
    throw new InvalidArgumentError('Give junit=FILE or json=FILE.');
  }
  if (earlier.some((target) => resolve(target.file) === resolve(file))) {
    throw new InvalidArgumentError('Another report already goes to that file.');
  }
  return [...earlier, { format, file }];
}
