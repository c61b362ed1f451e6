// A Job holds the secrets of the runner that started it. One that re-attaches may have been given others, or none, and
// would replay the log with the earlier ones in clear. So it reads them from the Job's Secret.

import type { Json, Outputs } from '@kubestep/base';
import { isForbidden } from '@kubestep/watch';
import { Secrets } from '@kubestep/workflow';
import { type Api, builtin } from '../api.ts';
import type { JobCheckpoint, JobContext } from './checkpoint.ts';

export interface EarlierSecrets {
  /** The line, fit to show. Undefined if it must be withheld. */
  inLog(line: string): string | undefined;
  /** Why these outputs cannot be passed on: the engine could not keep a secret that it does not know out of its records. */
  whyWithheld(outputs: Outputs): string | undefined;
}

export async function readEarlierSecrets(
  api: Api,
  { name }: JobCheckpoint,
  context: JobContext,
): Promise<EarlierSecrets> {
  const secret = await api.get<{ data?: Record<string, string> }>(builtin('secrets'), name).catch((error: unknown) => {
    if (!isForbidden(error)) throw error;
  });
  if (!secret) return withholdLog(name, context);
  const entries = Object.entries(secret.data ?? {}).map(
    ([key, value]) => [key, Buffer.from(value, 'base64').toString()] as const,
  );
  const masker = new Secrets({});
  masker.learn(entries.map(([, value]) => value));
  const unknownToEngine = new Secrets(
    Object.fromEntries(entries.filter(([key, value]) => context.secrets[key] !== value)),
  );
  return {
    inLog: (line) => masker.mask(line),
    whyWithheld: (outputs) =>
      textsIn(outputs).some((text) => unknownToEngine.mask(text) !== text)
        ? 'they hold a secret that its Job was started with, and that this runner was not given'
        : undefined,
  };
}

const textsIn = (value: Json): string[] =>
  typeof value === 'object' && value !== null
    ? [...(Array.isArray(value) ? [] : Object.keys(value)), ...Object.values(value).flatMap(textsIn)]
    : [String(value)];

function withholdLog(name: string, context: JobContext): EarlierSecrets {
  let hasWarned = false;
  return {
    inLog() {
      if (!hasWarned)
        context.warn(`its log is not shown: it can be masked only with Secret ${name}, which cannot be read`);
      hasWarned = true;
      return undefined;
    },
    whyWithheld: (outputs) =>
      Object.keys(outputs).length > 0 ? `they may hold a value of Secret ${name}, which cannot be read` : undefined,
  };
}
