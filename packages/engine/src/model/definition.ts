// What a run remembers of its workflow: enough to schedule, report and settle it without the file.
import { fingerprint, type Json } from '@kubestep/base';
import type { PreparedStep, PreparedWorkflow, Quantity } from '@kubestep/workflow';

export interface Definition {
  file: string;
  digest: string;
  params: Record<string, Json>;
  secretParams: string[];
  /** A salted hash of each environment variable that its steps read. */
  env?: Record<string, string> | undefined;
  lock: string;
  timeout?: number | undefined;
  hasOutputs?: true | undefined;
  origin?: Origin | undefined;
  /** The paths that `--rerun` and `--keep` named. */
  rerun?: string[] | undefined;
  keep?: string[] | undefined;
  steps: StepOutline[];
}

/** Who started a run, and the CI job that it ran in. */
export interface Origin {
  who: string;
  url?: string | undefined;
}

export interface StepOutline {
  id: string;
  line: number;
  file?: string | undefined;
  /** The step kind of each body. */
  kinds: { do: string; undo?: string | undefined; cleanup?: string | undefined };
  /** Positions among its siblings. */
  needs: number[];
  finally?: true | undefined;
  continueOnError?: true | undefined;
  idempotent?: true | undefined;
  irreversible?: true | undefined;
  undoEvenIfFailed?: true | undefined;
  repeats?: true | undefined;
  /** An `approve` step. Its kind does not tell, since a plugin may have taken that name. */
  gate?: true | undefined;
  forEach?: LoopOutline | undefined;
  group?: { steps: StepOutline[]; timeout?: number | undefined; hasOutputs?: true | undefined } | undefined;
}

export interface LoopOutline {
  maxParallel: number;
  failFast: boolean;
  maxFailures?: Quantity | undefined;
  waves?: (Quantity | 'approve')[] | undefined;
  independent?: true | undefined;
}

export function definitionOf(
  workflow: PreparedWorkflow,
  uid: string,
  request: Pick<Definition, 'lock' | 'origin' | 'rerun' | 'keep'>,
): Definition {
  const { file, digest, params, timeout } = workflow;
  const { lock, origin, rerun, keep } = request;
  return {
    ...{ file, digest, params, timeout, lock, origin, rerun, keep },
    secretParams: Object.keys(workflow.secrets),
    env: envHashes(workflow, uid),
    hasOutputs: workflow.outputs && true,
    steps: outlinesOf(workflow.steps),
  };
}

/** A variable may hold a token, so its value is not stored. */
export function envHashes({ env }: PreparedWorkflow, uid: string): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, fingerprint(JSON.stringify([uid, value])).slice(0, 12)]),
  );
}

function outlinesOf(steps: readonly PreparedStep[]): StepOutline[] {
  const positions = new Map(steps.map((step, position) => [step.id, position]));
  return steps.map((step) => {
    const { id, line, file, maxParallel, failFast, maxFailures, waves } = step;
    const common = {
      ...{ id, line, file },
      needs: step.needs.flatMap((need) => positions.get(need) ?? []),
      finally: step.finally || undefined,
      continueOnError: step.continueOnError || undefined,
      irreversible: step.irreversible || undefined,
      forEach: step.items && { maxParallel, failFast, maxFailures, waves, independent: step.independent || undefined },
    };
    if (step.type === 'group') {
      const group = {
        steps: outlinesOf(step.steps),
        timeout: step.timeout,
        hasOutputs: step.outputs && (true as const),
      };
      return { ...common, kinds: { do: 'steps' }, group };
    }
    return {
      ...common,
      kinds: { do: step.body.kind, undo: step.undo?.kind, cleanup: step.cleanup?.kind },
      idempotent: step.idempotent || undefined,
      undoEvenIfFailed: step.undo?.evenIfFailed || undefined,
      repeats: step.repeat && true,
      gate: step.body.gate || undefined,
    };
  });
}

/** A share is of the whole list, rounded up. */
export const sizeOf = (quantity: Quantity, items: number): number =>
  'count' in quantity ? quantity.count : Math.ceil((quantity.percent * items) / 100 - 1e-9);
