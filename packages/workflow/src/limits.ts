const KiB = 1024;
const MiB = 1024 * KiB;

/** Every limit on a workflow. Sizes of values count their JSON, in UTF-8 bytes. */
export const limits = {
  /** One workflow, values or manifest file. */
  fileBytes: 8 * MiB,
  /** Maps and lists inside each other. */
  nesting: 100,
  /** One file, with each alias replaced by what it stands for. */
  expandedValues: 2_000_000,
  expandedBytes: 64 * MiB,
  /** With those of groups, and those of a used file once for each `uses`. */
  steps: 5000,
  /** Groups and used files inside each other. */
  groupDepth: 8,
  /** Steps of one run, each counted once for every item that it runs for. */
  tasks: 100_000,
  /** Step ids, param names and step kinds. */
  idLength: 100,
  /** Workflow names and lock names. */
  nameLength: 253,
  expressionLength: 10_000,
  attempts: 10_000,
  /** All params together. */
  paramsBytes: 256 * KiB,
  /** One `forEach` list. */
  items: 10_000,
  itemsBytes: 512 * KiB,
  /** One step or item. */
  outputsBytes: 512 * KiB,
  /** The outputs, errors and items of one run, over all its tries. */
  runBytes: 64 * MiB,
  /** All that one workflow ships. */
  shippedFiles: 10_000,
  shippedBytes: 64 * MiB,
  /** All that one workflow's steps name as their `inputs`. */
  inputFiles: 100_000,
  inputBytes: 1024 * MiB,
  /** For a plugin to be imported, and for its schema to answer. */
  pluginMilliseconds: 30_000,
} as const;

/** `8 MiB` or `512 KiB`, for a message that names a limit. */
export function formatBytes(bytes: number): string {
  return bytes >= MiB ? `${+(bytes / MiB).toFixed(1)} MiB` : `${Math.ceil(bytes / KiB)} KiB`;
}
