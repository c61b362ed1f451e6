import { didYouMean, KubestepError } from '@kubestep/base';
import type { Answer, Workflow } from '@kubestep/workflow';
import { newToken } from '../execution/ask.ts';
import { now, refusalError, type Session } from '../execution/session.ts';
import { partsOf, pathMatches, pathOf } from '../model/paths.ts';
import type { Instance, RunState, StepState } from '../model/state.ts';
import { stepsIn } from '../model/tree.ts';
import { type StoredAnswer, storeAnswer } from '../storage/requests.ts';
import { callerOf, openRuns, type Receipt, receiptOf } from './open-runs.ts';
import { type StoredRunOptions, sessionOf, targetOf } from './target.ts';

const longestNote = 1000;

/**
 * An answer to a question.
 *
 * @example
 * ```ts
 * import type { AnswerOptions } from 'kubestep';
 *
 * export const notYet: AnswerOptions = { step: 'go', reject: true, note: 'the replicas lag' };
 * ```
 */
export interface AnswerOptions {
  /** The path of the gate. It is needed only if several questions are open. */
  step?: string | undefined;
  reject?: boolean | undefined;
  /** With `reject`: the run is undone too. */
  undo?: boolean | undefined;
  note?: string | undefined;
  /** The `askedAt` of the question that was shown. The answer is refused if another has taken its place. */
  askedAt?: string | undefined;
}

export interface AnswerReceipt extends Receipt {
  answer: Answer;
  questions: { path: string; text: string }[];
}

/**
 * Answers an open question, as `kubestep approve` does. It rejects with code `failed` if the question is not open or
 * someone else answered first, and with `invalid` if several are open and `step` names none.
 *
 * @example
 * ```ts
 * import { approveRun, connect, kubernetes } from 'kubestep';
 *
 * await approveRun('orders', { plugins: [kubernetes(connect())], step: 'go', note: 'CHG-1042' });
 * ```
 */
export async function approveRun(
  workflow: Workflow | string,
  options: StoredRunOptions & AnswerOptions,
): Promise<AnswerReceipt> {
  const target = await targetOf(workflow, options);
  return answerQuestions(sessionOf(target), target.name, options);
}

function isNamed(typed: string, asker: Instance | StepState): boolean {
  if (asker.type === 'instance')
    return pathMatches(typed, partsOf(asker)) && typed.split('/').length >= partsOf(asker).length;
  const { owner } = asker.block;
  return (
    pathMatches(typed, [...(owner ? partsOf(owner) : []), { id: asker.outline.id }]) && typed.endsWith(asker.outline.id)
  );
}

const said = ({ by, rejected }: Answer): string => `${rejected ? 'rejected' : 'approved'} by ${by}`;

export async function answerQuestions(
  session: Session,
  workflow: string,
  options: AnswerOptions & { runId?: string | undefined },
): Promise<AnswerReceipt> {
  const { step, reject, undo, note = '', askedAt, runId } = options;
  if (undo && !reject) throw new KubestepError('invalid', '--undo needs --reject');
  if (note.length > longestNote) throw new KubestepError('invalid', `a note has at most ${longestNote} characters`);
  const [runs, by] = await Promise.all([openRuns(session, workflow, runId), callerOf(session)]);
  const isMeant = (asker: Instance | StepState): boolean =>
    (step === undefined || isNamed(step, asker)) &&
    (askedAt === undefined || asker.question?.askedAt === Date.parse(askedAt));
  const [run, other] = runs.filter(({ tally }) => [...tally.askers].some(isMeant));
  if (!run) throw noQuestion(runs, workflow, step);
  if (other)
    throw new KubestepError(
      'invalid',
      `runs ${run.id} and ${other.id} both wait for an answer. Name one with --run-id.`,
    );
  const askers = [...run.tally.askers].filter(isMeant);
  if (step === undefined && askers.length > 1) {
    const advice = askers.slice(0, 10).map((asker) => ({
      text: `For "${asker.question?.text}"`,
      command: { verb: 'approve' as const, workflow, step: pathOf(asker), ...(reject && { reject }) },
    }));
    throw refusalError(session, {
      code: 'invalid',
      message: `run ${run.id} has ${askers.length} open questions. Name one.`,
      advice,
    });
  }
  const answer: Answer = { by, at: now(), note, ...(reject && { rejected: true }) };
  const given: StoredAnswer = { token: newToken(), answer, undo: undo || undefined };
  const questions: AnswerReceipt['questions'] = [];
  const refusals: string[] = [];
  for (const asker of askers) {
    const { id = '', text = '', expiresAt = Number.POSITIVE_INFINITY } = asker.question ?? {};
    const counted = Date.now() < expiresAt ? await storeAnswer(session.records, run, id, given) : undefined;
    if (counted?.token === given.token) questions.push({ path: pathOf(asker), text });
    else
      refusals.push(
        `"${pathOf(asker)}" ${counted?.answer ? `was ${said(counted.answer)} first` : 'has run out of time'}`,
      );
  }
  if (questions.length === 0)
    throw new KubestepError('failed', `this answer does not count: ${refusals.slice(0, 5).join('; ')}`);
  return { ...(await receiptOf(session, run)), answer, questions };
}

function noQuestion(runs: readonly RunState[], workflow: string, step: string | undefined): KubestepError {
  const open = runs.flatMap(({ tally }) => [...tally.askers].map(pathOf));
  const askers = runs.flatMap(({ root }) => stepsIn(root)).flatMap((one) => [one, ...one.instances]);
  const last = askers.findLast((asker) => asker.answers && (step === undefined || isNamed(step, asker)));
  const answer = last?.answers?.at(-1);
  const why = last && answer ? `: "${pathOf(last)}" was ${said(answer)} first.` : '. An answer cannot be given ahead.';
  return new KubestepError(
    'failed',
    `"${workflow}" has no open question${step === undefined ? '' : ` at "${step}"`}${why}${
      step === undefined
        ? ''
        : didYouMean(
            step,
            open.filter((path) => path !== step),
          )
    }`,
  );
}
