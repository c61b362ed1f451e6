// What a new run of a release would do, given the outputs of the work that is in place.
import { inputsText } from './database.ts';
import { fixedItems, hasPlainStatus, reportedBy } from './file.ts';

/**
 * `leaves` has each wanted piece of work and gate, and `lists` the items of each step with `forEach`, by its path.
 * `hasFailed(path)` is asked of steps with `continueOnError`, whose work is then not wanted.
 */
export function wantedBy(database, release, run, hasFailed = (_path) => false) {
  const { file, params, stage } = release;
  const leaves = [];
  const lists = new Map();
  const valueFrom = ({ step, outputs }) =>
    step.each ? outputs.map(({ value }) => value ?? 'none') : (outputs.value ?? 'none');

  function outputsOf(step, path, seen) {
    if (step.steps) {
      const reported = visit(step, `${path}/`, seen).get(reportedBy(step)?.id);
      return { value: reported ? valueFrom(reported) : 'none' };
    }
    const { id, edition, tag, once, env, reads, watches } = step;
    const watched = seen.get(watches);
    const inputs = {
      of: edition ? `${id}.${edition}` : id,
      tag: tag || once === 'tag' ? params.tag : undefined,
      env: env && stage,
      read: reads && valueFrom(seen.get(reads)),
      saw: watched && (hasPlainStatus(watched.step) ? watched.status : watched.status === 'failed'),
    };
    const pieces = database.piecesFor(step, path, release, run);
    const piece = pieces.findLast((one) => database.isInPlace(one));
    leaves.push({ step, path, pieces, piece, inputs: inputsText(step.isFinally ? { status: 'succeeded' } : inputs) });
    return piece?.done.at(-1).outputs ?? {};
  }

  function resultOf(step, path, seen) {
    const { when, each } = step;
    const outputs = each ? [] : {};
    if (when && !(when === 'flag' ? params.flag : seen.get(when).outputs.on)) return { status: 'skipped', outputs };
    if (step.continueOnError && hasFailed(path)) return { status: 'failed', outputs };
    if (!each) return { status: 'succeeded', outputs: outputsOf(step, path, seen) };
    const items = { fixed: fixedItems, list: params.list }[each] ?? seen.get(each).outputs.list ?? [];
    lists.set(path, { step, items });
    return { status: 'succeeded', outputs: items.map((item) => outputsOf(step, `${path}[${item}]`, seen)) };
  }

  function visit(block, prefix, outer) {
    const seen = new Map(outer);
    for (const step of block.steps) seen.set(step.id, { step, ...resultOf(step, prefix + step.id, seen) });
    if (block.last) outputsOf(block.last, prefix + block.last.id, seen);
    return seen;
  }

  visit(file, '', new Map());
  return { leaves, lists };
}
