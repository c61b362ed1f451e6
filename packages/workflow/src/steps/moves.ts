// `movedFrom` says whose `once` records a step takes over, so two steps must never claim the same ones.
import type { Problems } from '../source/problems.ts';
import type { Span } from '../source/span.ts';

/** A step as `movedFrom` sees it. Paths are from the top of the workflow, and have no items. */
export interface StepPlace {
  path: string;
  type: 'action' | 'group';
  hasOnce: boolean;
  moved: { from: string; span: Span } | undefined;
}

/** `places` lists each group before its steps. `isWhole` is false if some steps could not be read. */
export function checkMoves(places: readonly StepPlace[], isWhole: boolean, problems: Problems): void {
  const types = new Map(
    places.flatMap(({ path, type, hasOnce }) => (hasOnce || type === 'group' ? [[path, type]] : [])),
  );
  const moves = new Map<string, StepPlace['moved']>();
  const claims = new Map<string, string>();
  for (const { path, type, hasOnce, moved: own } of places) {
    const slash = path.lastIndexOf('/');
    const ofGroup = slash < 0 ? undefined : moves.get(path.slice(0, slash));
    const moved = own ?? (ofGroup && { ...ofGroup, from: ofGroup.from + path.slice(slash) });
    moves.set(path, moved);
    if (!moved || !(own || hasOnce)) continue;
    const refuse = (message: string): undefined => problems.add(moved.span, message);
    const claim = `${type} ${moved.from}`;
    const rival = claims.get(claim);
    claims.set(claim, rival ?? path);
    // A step may become a group of the same id, or the other way round: only steps with `once` have records.
    if (types.get(moved.from) === type) {
      refuse(
        `step "${path}" cannot have moved from "${moved.from}", which the workflow still has. Name the path that it had before, or remove "movedFrom".`,
      );
    } else if (rival !== undefined) {
      refuse(`steps "${rival}" and "${path}" cannot both have moved from "${moved.from}". Only one is the same work.`);
    } else if (!hasOnce && (type === 'action' || isWhole)) {
      if (places.some((inner) => inner.hasOnce && inner.path.startsWith(`${path}/`))) continue;
      const lacks = type === 'action' ? `step "${path}" has no "once"` : `no step in the group "${path}" has "once"`;
      refuse(`"movedFrom" carries "once" records over, and ${lacks}. Add "once", or remove "movedFrom".`);
    }
  }
}
