// Reads, lists and removes `once` records.
import { didYouMean, KubestepError } from '@kubestep/base';
import { laterKey } from '../admission/admit.ts';
import type { Session } from '../execution/session.ts';
import {
  type OnceId,
  type OnceRecord,
  type OnceStatus,
  onceIdentity,
  onceIdOf,
  partsOfOnce,
  pathOfOnce,
} from '../model/once.ts';
import { itemText, parsePath, pathMatches } from '../model/paths.ts';
import { actionsIn, taskRef, workOf } from '../model/tree.ts';
import { readHistory } from '../storage/history.ts';
import { findOnce } from '../storage/once-records.ts';
import { inParallel } from '../storage/records.ts';
import { RunReader } from '../storage/run-reader.ts';
import { whileNoRunIsOpen } from './exclusive.ts';

export interface OnceQuery {
  /** A path, with or without items. */
  step: string;
  key: string;
  /** As text; an item that is not text, as JSON. */
  item?: string | undefined;
  /** Where the step ran, if that is not the run's namespace. */
  stepNamespace?: string | undefined;
}

export interface OnceReport extends Pick<OnceRecord, 'item' | 'run'> {
  status: OnceStatus;
  /** Set if the step has run for another key since. */
  warning?: string | undefined;
}

export function onceIdFor(workflow: string, { step, key, item, stepNamespace }: OnceQuery): OnceId {
  const parts = parsePath(step) ?? [{ id: step }];
  const within = parts.slice(0, -1).map((part) => part.item ?? null);
  const path = parts.map(({ id }) => id).join('/');
  return {
    workflow,
    step: path,
    key,
    item: item ?? parts.at(-1)?.item,
    within: within.some((text) => text !== null) ? within : undefined,
    namespace: stepNamespace,
  };
}

export async function readOnce(
  { records, signal }: Session,
  workflow: string,
  query: OnceQuery,
): Promise<OnceReport | undefined> {
  const id = onceIdFor(workflow, query);
  const { record } = await findOnce(records, id, signal);
  if (!record) return undefined;
  const { status, run } = record.summarized ?? record;
  const isWhole = id.item === undefined && id.within === undefined;
  // A caller such as an init container may have the right to read only this one record.
  const history = status === 'succeeded' && isWhole ? await readHistory(records, workflow, signal).catch(() => []) : [];
  return { status, run, item: record.item, warning: laterKey(history, id.step, id.key, run) };
}

export interface ListedOnce extends Pick<OnceRecord, 'step' | 'key' | 'item' | 'namespace' | 'status' | 'run' | 'at'> {
  path: string;
  /** Under `repeat`: the last round that has ended. */
  round?: number | undefined;
}

interface Found {
  record: OnceRecord;
  remove(): Promise<void>;
}

async function findAll({ records, signal }: Session, workflow: string): Promise<{ found: Found[]; damaged: string[] }> {
  const listed = await records.list({ kind: 'once', group: workflow }, signal);
  const damaged: string[] = [];
  const found = listed.flatMap((stored): Found[] => {
    const record = records.tryParse<OnceRecord>(stored);
    if (!record) damaged.push(stored.place);
    return record?.workflow === workflow ? [{ record, remove: () => records.call(stored.remove) }] : [];
  });
  return { found, damaged };
}

function rowsOf(found: readonly Found[]): ListedOnce[] {
  const rows = found.flatMap(({ record }): ListedOnce[] => {
    const { step, key, item, namespace, status, run, at, cursor, summary } = record;
    return summary
      ? []
      : [{ path: pathOfOnce(record), step, key, item, namespace, status, run, at, round: cursor?.round }];
  });
  return rows.sort(
    (a, b) => a.path.localeCompare(b.path, 'en', { numeric: true }) || (a.at ?? a.run).localeCompare(b.at ?? b.run),
  );
}

/** `damaged` has the places of records that cannot be read. */
export async function listOnce(
  session: Session,
  workflow: string,
  step: string | undefined,
): Promise<{ records: ListedOnce[]; damaged: string[] }> {
  const [{ found, damaged }, history] = await Promise.all([
    findAll(session, workflow),
    readHistory(session.records, workflow).catch(() => []),
  ]);
  const endOf = (run: string): string | undefined => {
    const finishedAt = history.find(({ id }) => id === run)?.result?.finishedAt;
    return finishedAt === undefined ? undefined : new Date(finishedAt).toISOString();
  };
  const rows = rowsOf(found.filter(({ record }) => step === undefined || pathMatches(step, partsOfOnce(record))));
  // A record of format 1 has no time of its own.
  return { records: rows.map((row) => ({ ...row, at: row.at ?? endOf(row.run) })), damaged };
}

export type ForgetQuery = Pick<OnceQuery, 'step' | 'item'> & { key?: string | undefined };

/** Removes the records that `confirm` was shown and agreed to. False if it did not. */
export async function forgetOnce(
  session: Session,
  workflow: string,
  query: ForgetQuery,
  confirm: (records: ListedOnce[]) => Promise<boolean>,
): Promise<boolean> {
  const { step, key, item } = query;
  const isNamed = ({ record }: Found): boolean =>
    !record.summary &&
    pathMatches(step, partsOfOnce(record)) &&
    (key ?? record.key) === record.key &&
    (item === undefined || partsOfOnce(record).some((part) => part.item === item));
  return whileNoRunIsOpen(session, workflow, async () => {
    const { found } = await findAll(session, workflow);
    const chosen = found.filter(isNamed);
    if (chosen.length === 0) {
      const which = `${key === undefined ? '' : ` with the key "${key}"`}${item === undefined ? '' : ` for item ${itemText(item)}`}`;
      const others = found.map(({ record }) => record.step).filter((other) => other !== step);
      throw new KubestepError(
        'invalid',
        `"${workflow}" has no "once" record of step "${step}"${which}.${didYouMean(step, others)}`,
      );
    }
    if (!(await confirm(rowsOf(chosen)))) return undefined;
    return async (held) => {
      const identities = new Set(chosen.map(({ record }) => onceIdentity(record)));
      // A retry goes by the run's own record, and would write the `once` record again.
      for (const id of new Set(chosen.map(({ record }) => record.run))) {
        const journal = await held?.claim(new RunReader(session.records, workflow, id));
        for (const instance of journal ? actionsIn(journal.state.root) : []) {
          const isChosen =
            instance.once !== undefined &&
            identities.has(onceIdentity(onceIdOf(instance, instance.once, instance.namespace)));
          if (isChosen) journal?.record({ type: 'forgotten', ref: taskRef(workOf(instance)) });
        }
        if (journal) await held?.publish(journal);
      }
      // The record that sums up the step's items is no longer true either.
      const sums = found.filter(
        ({ record }) =>
          record.summary && chosen.some((one) => one.record.step === record.step && one.record.key === record.key),
      );
      await inParallel([...sums, ...chosen], ({ remove }) => remove());
    };
  });
}
