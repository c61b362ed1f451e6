// The runner's side of a gate. The answers come in with the other requests.
import { randomBytes } from 'node:crypto';
import { pathOf } from '../ledger/paths.ts';
import { startsNoMoreSteps } from '../schedule/outcome.ts';
import type { OpenQuestion, Step } from '../schedule/state.ts';
import { waveOf } from '../schedule/summary.ts';
import { statusOf, stepRef } from '../schedule/tree.ts';
import type { Journal } from '../storage/journal.ts';
import { editRequests } from '../storage/requests.ts';
import type { DriverContext } from './driver-context.ts';

const created = new WeakMap<Journal, Promise<unknown>>();

export const newToken = (): string => randomBytes(8).toString('hex');

export async function newQuestion(
  { session, journal, now }: DriverContext,
  text: string,
  timeout: number,
): Promise<OpenQuestion> {
  // The runner creates the record for answers, so that the right to update that one object is enough to give one.
  if (!created.has(journal))
    created.set(
      journal,
      editRequests(session.records, journal.state, (requests) => requests),
    );
  await created.get(journal);
  const askedAt = now();
  return { id: newToken(), text, askedAt, expiresAt: Number.isFinite(timeout) ? askedAt + timeout : undefined };
}

export async function askForWave(driver: DriverContext, step: Step): Promise<void> {
  const count = (status: string): number => step.items.filter((item) => statusOf(item) === status).length;
  const [failed, skipped, wave] = [
    count('failed') + count('lost'),
    count('skipped'),
    waveOf(step, (step.wave ?? 0) + 1),
  ];
  const others = `${skipped > 0 ? `, ${skipped} had run before` : ''}${failed > 0 ? ` and ${failed} failed` : ''}`;
  const soFar = `${count('succeeded')} of ${step.items.length} items have succeeded${others}`;
  const text = `Start wave ${wave?.number} of ${wave?.of} of "${pathOf(step.account)}"? So far ${soFar}.`;
  const question = await newQuestion(driver, text, Number.POSITIVE_INFINITY);
  const isStillDue = step.state.status === 'running' && (step.outline.finally || !startsNoMoreSteps(step.block));
  if (isStillDue && !driver.leaving.aborted) driver.journal.record({ type: 'asked', ref: stepRef(step), question });
}
