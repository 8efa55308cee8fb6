import type { Baseline } from './baseline.js';
import { joinPath } from './paths.js';
import type { Snapshot } from './snapshot.js';
import type { WorkspaceShell } from './workspace-shell.js';

/** A workspace as it is now and as the agent found it, with a shell for further questions. */
export interface WorkspaceView {
  shell: WorkspaceShell;
  snapshot: Snapshot;
  baseline: Baseline;
}

/** Stands for a view that could not be had. The problem is a whole sentence. */
export interface NoView {
  problem: string;
}

/** The known repositories that git no longer finds. */
export function missingRepositories({ snapshot, baseline }: WorkspaceView): string[] {
  return [...baseline.repositories.keys()].filter(
    (path) => !snapshot.repositories.some((found) => found.path === path),
  );
}

/** Why the workspace cannot be compared with the baseline in full, or undefined if it can. */
export function comparisonProblem({ snapshot, baseline }: WorkspaceView): string | undefined {
  // A repository that was there before the agent, and that git never read, is compared as plain files.
  const unread = snapshot.unreadRepositories.find((path) => !baseline.files.has(joinPath(path, '.git/HEAD')));
  const unknown = snapshot.repositories.find(({ path, head }) => head && !baseline.repositories.has(path));
  if (unread) return `Git is missing from the sandbox, or cannot read the repository ${unread}.`;
  if (unknown) return `Git does not tell which commit the repository ${unknown.path} began from.`;
  return snapshot.problem;
}
