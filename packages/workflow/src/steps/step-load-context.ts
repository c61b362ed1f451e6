import type { UnknownValuePolicy } from '../config/build.ts';
import type { LoadContext } from '../config/load-context.ts';
import type { AllowedReferences, StepRefusal } from '../expression/allowed-references.ts';
import type { PartialScope } from '../expression/inputs.ts';
import type { ReferredFiles } from '../files/referred-files.ts';
import type { Registry } from '../plugins/registry.ts';
import type { GroupStep, PreparedBlock } from '../prepared.ts';
import type { StepDeclaration } from './declarations.ts';
import type { Defaults } from './defaults.ts';
import type { StepPlace } from './moves.ts';

/** What the steps of one block are read with. */
export interface StepLoadContext extends LoadContext {
  registry: Registry;
  defaults: Defaults;
  files: ReferredFiles;
  /** How many steps have been read, in all files. */
  counted: { steps: number };
  /** How many groups are around the block. */
  depth: number;
  /** What the paths of the block's steps start with, such as `db/`, and the same for the top of its file. */
  prefix: string;
  filePrefix: string;
  /** The steps that have been read, in all files. */
  places: StepPlace[];
  /** Reads the file that a step's `uses` names. */
  use(step: StepDeclaration, around: Surroundings, loading: StepLoadContext): Promise<UsedBlock | undefined>;
}

export type UsedBlock = PreparedBlock & Pick<GroupStep, 'timeout' | 'usedName'>;

/** What a block has from the group around it. */
export interface Surroundings {
  /** What the group's own keys may name. Undefined at the top of a file. */
  allowed: (AllowedReferences & { steps: StepRefusal }) | undefined;
  /** What to check its steps with now: one scope for each of the group's items that is known, or else just one. */
  scopes: PartialScope[];
  fallback: UnknownValuePolicy;
  /** How often the block runs, as far as that is known. */
  times: number;
  inFinally: boolean;
}
