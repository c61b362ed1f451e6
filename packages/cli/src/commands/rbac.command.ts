import { approverRoles } from '@kubestep/adapter-kubernetes';
import { namespaceOfEachItem } from '@kubestep/engine';
import type { Command } from 'commander';
import { Document, visit } from 'yaml';
import { addPlaceFlags, type PlaceFlags, prepareFile } from '../flags/target.ts';
import { remark } from '../output/print.ts';
import { neededRoles } from './needed-roles.ts';

export function define(command: Command): void {
  addPlaceFlags(command.argument('<file>', 'the workflow file'))
    .option('--approver', 'the Role for someone who only answers questions')
    .action(rbac);
}

async function rbac(file: string, flags: PlaceFlags & { approver?: boolean }): Promise<void> {
  const workflow = await prepareFile(file, flags, true);
  const namespace = flags.namespace ?? workflow.namespace;
  const roles = flags.approver ? approverRoles(workflow.name, namespace) : await neededRoles(workflow, namespace);
  process.stdout.write(roles.map(toYaml).join('---\n'));
  if (roles.some(({ metadata }) => metadata.namespace === namespaceOfEachItem)) {
    remark(`! Only the run will know some namespaces. Apply the Role for "${namespaceOfEachItem}" in each of them.`);
  }
}

/** YAML 1.1, as kubectl reads it, so that a name such as `no` is quoted. */
function toYaml(role: object): string {
  const document = new Document(role, { schema: 'yaml-1.1' });
  visit(document, {
    Seq(_key, list, path) {
      list.flow = path.length > 3;
    },
  });
  return document.toString({ flowCollectionPadding: false, lineWidth: 120 });
}
