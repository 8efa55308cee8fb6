import { uncommittedFiles } from '../../workspaces/baseline.js';
import { hasUnmergedCommits } from '../../workspaces/own-commits.js';
import { pathWithin, readable } from '../../workspaces/paths.js';
import type { WorkspaceView } from '../../workspaces/view.js';
import { type Check, workspaceFolder } from '../contract.js';

/** The worktrees with work that neither the checks nor the rules would see, since they judge the main repository. */
export async function unjudgedWorktrees(view: WorkspaceView, checks: Check[]): Promise<string[]> {
  const { snapshot, baseline } = view;
  if (snapshot.worktrees.length === 0) return [];
  const withEdits = new Set(uncommittedFiles(snapshot, baseline).map((path) => snapshot.files.get(path)?.repository));
  const folders = checks.flatMap(({ cwd }) => (cwd === undefined ? [] : `${workspaceFolder(cwd)}/`));
  const found: string[] = [];
  for (const worktree of snapshot.worktrees) {
    const path = readable(worktree.path);
    if (folders.some((folder) => pathWithin(path, folder) !== undefined)) continue;
    if (withEdits.has(worktree.path) || (await hasUnmergedCommits(view, worktree))) found.push(path);
  }
  return found;
}
