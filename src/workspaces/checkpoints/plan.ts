import { ancestorsOf, eachOf, isSame, type Omission, parentOf, type Tree } from './tree.js';

export interface OmittedPath {
  path: string;
  why: Omission;
}

/** The changes that turn a workspace back into a checkpoint, in the order in which they are made. */
export class RestorePlan {
  /** Folders that must be made writable first. */
  readonly unlock: string[] = [];
  /** Files and links, including those that will be written again. */
  readonly remove: string[] = [];
  readonly removeFolders: string[] = [];
  readonly makeFolders: string[] = [];
  readonly write: string[] = [];
  readonly folderModes = new Map<string, number>();
  /** Paths that stay as they are, because no checkpoint could bring them back. */
  readonly left: OmittedPath[] = [];
  /** Paths that the checkpoint left out, and that have gone since. */
  readonly missing: OmittedPath[] = [];
  /** Paths that the checkpoint left out and that are still there. What they hold may have changed. */
  readonly uncovered: OmittedPath[] = [];
}

export function isOmitted(tree: Tree, path: string): boolean {
  if (tree.has(path)) return tree.get(path)?.kind === 'omitted';
  for (const folder of ancestorsOf(path)) if (tree.has(folder)) return tree.get(folder)?.kind === 'omitted';
  return false;
}

/** Records what has become of a path that the checkpoint left out. */
function noteOmitted(plan: RestorePlan, current: Tree, omitted: OmittedPath): void {
  const entry = current.get(omitted.path);
  // Nothing is known of a path that could not be read then, or that lies in a folder which is left out now.
  const mayBeSame = entry
    ? omitted.why === 'unreadable' || (entry.kind === 'omitted' && entry.why === omitted.why)
    : isOmitted(current, omitted.path);
  if (mayBeSame) plan.uncovered.push(omitted);
  else if (entry) plan.left.push(omitted);
  else plan.missing.push(omitted);
}

/** A path that either tree omits is left alone: `wanted` cannot say what it was, and `current` could not undo it. */
export async function planRestore(current: Tree, wanted: Tree): Promise<RestorePlan> {
  const plan = new RestorePlan();
  const keptFolders = new Set<string>();
  const changedFolders = new Set<string>();
  const change = (list: string[], path: string): void => {
    list.push(path);
    changedFolders.add(parentOf(path));
  };

  await eachOf(current, ([path, entry]) => {
    if (entry.kind !== 'omitted' || isOmitted(wanted, path)) return;
    plan.left.push({ path, why: entry.why });
    for (const folder of ancestorsOf(path)) keptFolders.add(folder);
  });

  await eachOf(current, ([path, entry]) => {
    if (entry.kind === 'omitted' || isOmitted(wanted, path)) return;
    const goal = wanted.get(path);
    if (entry.kind !== 'folder') {
      if (!isSame(entry, goal)) change(plan.remove, path);
    } else if (goal?.kind !== 'folder' && !keptFolders.has(path)) change(plan.removeFolders, path);
  });

  await eachOf(wanted, ([path, goal]) => {
    const entry = current.get(path);
    if (goal.kind === 'omitted') return noteOmitted(plan, current, { path, why: goal.why });
    if (isOmitted(current, path) || isSame(entry, goal)) return;
    if (goal.kind === 'folder') {
      if (entry?.kind !== 'folder') change(plan.makeFolders, path);
      plan.folderModes.set(path, goal.mode);
    } else if (!keptFolders.has(path)) change(plan.write, path);
  });

  await eachOf(changedFolders, (path) => {
    const entry = current.get(path);
    if (entry?.kind !== 'folder' || (entry.mode & 0o700) === 0o700) return;
    plan.unlock.push(path);
    const stays = wanted.get(path)?.kind === 'folder' || keptFolders.has(path);
    if (stays && !plan.folderModes.has(path)) plan.folderModes.set(path, entry.mode);
  });
  return plan;
}
