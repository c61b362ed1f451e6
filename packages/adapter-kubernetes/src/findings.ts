// What checks share: reading the server's answer to a dry run, and remembering what earlier steps create.

import { ApiError, type Cluster, type Reply } from '@kubestep/watch';
import { type CheckContext, type Finding, standIn } from '@kubestep/workflow';
import { Api, lacksRight } from './api.ts';

export const isKnown = (value: unknown): value is string => typeof value === 'string' && !value.includes(standIn);

/** For trouble that could still clear before its step starts. `plan` is strict about it, and `run` goes on. */
export function transientFinding({ purpose }: CheckContext, message: string): Finding {
  return { level: purpose === 'plan' ? 'error' : 'warning', message };
}

const noteKey = (kind: string, namespace: string | undefined, name: string): string =>
  `kubernetes ${kind} ${namespace ?? ''}/${name}`;

/** Notes that an earlier step creates or awaits this object. `manifest` is what it applies, where that is known. */
export function expectObject(
  context: CheckContext,
  kind: string,
  namespace: string | undefined,
  name: string,
  manifest?: object,
): void {
  const key = noteKey(kind, namespace, isKnown(name) ? name : '*');
  context.notes.set(key, { manifest: manifest ?? expectedObject(context, kind, namespace, name)?.manifest });
}

export function expectedObject(
  context: CheckContext,
  kind: string,
  namespace: string | undefined,
  name: string,
): { manifest?: object } | undefined {
  const note =
    context.notes.get(noteKey(kind, namespace, name)) ??
    (context.notes.has(noteKey(kind, namespace, '*')) ? {} : undefined);
  return note as { manifest?: object } | undefined;
}

/** Asks each question once per workflow. */
export function memoize<T>(context: CheckContext, question: string, ask: () => Promise<T>): Promise<T> {
  const key = `kubernetes asked ${question}`;
  if (!context.notes.has(key)) context.notes.set(key, ask());
  return context.notes.get(key) as Promise<T>;
}

/** A check must not sit out an outage, or an admission webhook that is down. */
export function checkingApi(cluster: Cluster, namespace: string, { signal, notes }: CheckContext): Api {
  const note = 'kubernetes retry deadline';
  return new Api(cluster, namespace, signal, (error) => {
    if (!notes.has(note)) notes.set(note, Date.now() + 10_000);
    if (Date.now() > Number(notes.get(note))) throw error;
  });
}

/** A variable that is defined twice is how a chart, or a step, overrides one. */
export const isWorthShowing = (warning: string): boolean =>
  !/\.env\[\d+\].*(hides previous|duplicate name)/.test(warning);

export async function dryRun(
  context: CheckContext,
  what: string,
  call: () => Promise<Pick<Reply, 'warnings'>>,
): Promise<Finding[]> {
  try {
    const { warnings } = await call();
    return warnings
      .filter(isWorthShowing)
      .map((warning) => ({ level: 'warning', message: `the server warns about ${what}: ${warning}` }));
  } catch (error) {
    // `plan` lists every missing right by itself.
    if (lacksRight(error) && context.purpose === 'plan') return [];
    if (!(error instanceof ApiError) || lacksRight(error) || [0, 401].includes(error.status)) throw error;
    return judgeRefusal(context, what, error);
  }
}

function judgeRefusal(context: CheckContext, what: string, error: ApiError): Finding[] {
  const refusal = (reason: string): string => `the server refuses ${what}: ${reason}`;
  const { serverMessage, causes } = error;
  if (/does not support dry run/.test(serverMessage))
    return [{ level: 'warning', message: `${what} cannot be checked: ${serverMessage}` }];
  if (![400, 422].includes(error.status) && !/denied (the )?request/.test(serverMessage))
    return [transientFinding(context, refusal(serverMessage))];
  const reasons =
    error.status === 422 && causes.length > 0
      ? causes.map(({ field, message }) => (field ? `${field}: ${message}` : `${message}`))
      : [serverMessage];
  // A value that only the run will know may be the very thing that is missing or wrong.
  const isCertain = (reason: string): boolean =>
    context.unknown.length === 0 || /unknown field|Unsupported value|Not found|Invalid value/.test(reason);
  return reasons
    .filter(isKnown)
    .map((reason) => ({ level: isCertain(reason) ? 'error' : 'warning', message: refusal(reason) }));
}
