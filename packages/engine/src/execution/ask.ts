// The runner's side of a gate. The answers come in with the other requests.
import { randomBytes } from 'node:crypto';
import { startsNoMoreSteps } from '../model/outcome.ts';
import { pathOf } from '../model/paths.ts';
import type { OpenQuestion, StepState } from '../model/state.ts';
import { waveOf } from '../model/summary.ts';
import { nextPending } from '../model/tally.ts';
import { askerRef, listed } from '../model/tree.ts';
import type { Journal } from '../storage/journal.ts';
import { editRequests } from '../storage/requests.ts';
import type { DriverContext } from './driver-context.ts';
import type { StepEvaluator } from './evaluator.ts';
import { skipRecorded } from './once-check.ts';

const created = new WeakMap<Journal, Promise<unknown>>();

export const newToken = (): string => randomBytes(8).toString('hex');

export async function newQuestion(
  { session, journal }: DriverContext,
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
  const askedAt = Date.now();
  return { id: newToken(), text, askedAt, expiresAt: Number.isFinite(timeout) ? askedAt + timeout : undefined };
}

export async function askForWave(driver: DriverContext & { evaluator: StepEvaluator }, step: StepState): Promise<void> {
  if (await skipRecorded(driver, step)) return;
  const count = (status: string): number => listed(step).filter(({ do: task }) => task.status === status).length;
  const [failed, wave] = [count('failed') + count('lost'), waveOf(step, (step.wave ?? 0) + 1)];
  const soFar = `${count('succeeded')} of ${step.tally.listed} items have succeeded${failed > 0 ? ` and ${failed} failed` : ''}`;
  const text = `Start wave ${wave?.number} of ${wave?.of} of "${pathOf(step)}"? So far ${soFar}.`;
  const question = await newQuestion(driver, text, Number.POSITIVE_INFINITY);
  const isStillDue =
    step.status === 'running' && nextPending(step) && (step.outline.finally || !startsNoMoreSteps(step.block));
  if (isStillDue && !driver.leaving.aborted) driver.journal.record({ type: 'asked', ref: askerRef(step), question });
}
