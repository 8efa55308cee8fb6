import type { Baseline } from './baseline.js';
import { joinPath } from './paths.js';
import type { RepositoryState, Snapshot } from './snapshot.js';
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

/** The repositories that the run began with, and that git no longer finds. A removed submodule shows in its parent. */
export function missingRepositories({ snapshot, baseline }: WorkspaceView): string[] {
  const found = new Set(snapshot.repositories.map(({ path }) => path));
  return [...baseline.repositories].flatMap(([path, { nested }]) => (nested || found.has(path) ? [] : path));
}

/** The repositories that rules judge, which are all but those that checks have made. */
export function judgedRepositories({ snapshot, baseline }: WorkspaceView): RepositoryState[] {
  return snapshot.repositories.filter(({ path }) => !baseline.checkOutputs.has(path));
}

/** Why the workspace cannot be compared with the baseline in full, or undefined if it can. */
export function comparisonProblem(view: WorkspaceView): string | undefined {
  const { snapshot, baseline } = view;
  // A repository that was there before the agent, and that git never read, is compared as plain files.
  const unread = snapshot.unreadRepositories.find((path) => !baseline.files.has(joinPath(path, '.git/HEAD')));
  const unknown = judgedRepositories(view).find(({ path, head }) => head && !baseline.repositories.has(path));
  if (unread) return `Git is missing from the sandbox, or cannot read the repository ${unread}.`;
  if (unknown) return `Git does not tell which commit the repository ${unknown.path} began from.`;
  return snapshot.problem;
}
