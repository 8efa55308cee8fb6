import { ancestorsOf, eachOf, isSame, type Omission, parentOf, type Tree } from './tree.js';

/** What turns a workspace into a checkpoint of it, in the order that it is done. */
export interface Plan {
  /** Folders that must be made writable first. */
  unlock: string[];
  /** Files and links, those that are to be replaced too. */
  remove: string[];
  removeFolders: string[];
  makeFolders: string[];
  write: string[];
  folderModes: Map<string, number>;
  /** What stays different from the checkpoint, because no checkpoint could bring it back. */
  left: { path: string; why: Omission }[];
}

export function isOmitted(tree: Tree, path: string): boolean {
  if (tree.has(path)) return tree.get(path)?.kind === 'omitted';
  for (const folder of ancestorsOf(path)) if (tree.has(folder)) return tree.get(folder)?.kind === 'omitted';
  return false;
}

/** Whatever either tree omits is never touched: one cannot say what it was, and the other could not undo it. */
export async function planRestore(current: Tree, wanted: Tree): Promise<Plan> {
  const plan: Plan = {
    unlock: [],
    remove: [],
    removeFolders: [],
    makeFolders: [],
    write: [],
    folderModes: new Map(),
    left: [],
  };
  const [staying, touched] = [new Set<string>(), new Set<string>()];
  const change = (list: string[], path: string): void => {
    list.push(path);
    touched.add(parentOf(path));
  };

  await eachOf(current, ([path, entry]) => {
    if (entry.kind !== 'omitted' || isOmitted(wanted, path)) return;
    plan.left.push({ path, why: entry.why });
    for (const folder of ancestorsOf(path)) staying.add(folder);
  });

  await eachOf(current, ([path, entry]) => {
    if (entry.kind === 'omitted' || isOmitted(wanted, path)) return;
    const goal = wanted.get(path);
    if (entry.kind !== 'folder') {
      if (!isSame(entry, goal)) change(plan.remove, path);
    } else if (goal?.kind !== 'folder' && !staying.has(path)) change(plan.removeFolders, path);
  });

  await eachOf(wanted, ([path, goal]) => {
    const entry = current.get(path);
    if (goal.kind === 'omitted' || isOmitted(current, path) || isSame(entry, goal)) return;
    if (goal.kind === 'folder') {
      if (entry?.kind !== 'folder') change(plan.makeFolders, path);
      plan.folderModes.set(path, goal.mode);
    } else if (!staying.has(path)) change(plan.write, path);
  });

  await eachOf(touched, (path) => {
    const entry = current.get(path);
    if (entry?.kind !== 'folder' || (entry.mode & 0o700) === 0o700) return;
    plan.unlock.push(path);
    const stays = wanted.get(path)?.kind === 'folder' || staying.has(path);
    if (stays && !plan.folderModes.has(path)) plan.folderModes.set(path, entry.mode);
  });
  return plan;
}
