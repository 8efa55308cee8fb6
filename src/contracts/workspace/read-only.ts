import { isDeepStrictEqual } from 'node:util';
import { changedFiles, statesOf } from '../../workspaces/baseline.js';
import type { RepositoryState } from '../../workspaces/snapshot.js';
import { branchesOf, type StartingPoint } from '../../workspaces/starting-point.js';
import { judgedRepositories, missingRepositories, type WorkspaceView } from '../../workspaces/view.js';

/** A fetch changes only what git knows of the remote, so that does not count. */
function historyChanged(repository: RepositoryState, start: StartingPoint | undefined): boolean {
  const { head, branch, refs } = repository;
  if (!start || start.created || head !== start.base) return true;
  if (start.seen) return !isDeepStrictEqual(start.seen, { branch, branches: branchesOf(repository) });
  const fetched = Object.entries(refs).filter(([ref]) => ref.startsWith('refs/remotes/'));
  const known = new Set([start.base, start.cloned, ...fetched.map(([, commit]) => commit)]);
  return Object.values(branchesOf(repository)).some((commit) => !known.has(commit));
}

/** Names all that breaks `read_only`. */
export function readOnlyBreaches(view: WorkspaceView): string[] {
  const { snapshot, baseline } = view;
  const repositories = judgedRepositories(view).flatMap((repository) => {
    const { path } = repository;
    const start = baseline.repositories.get(path);
    if (baseline.taken === 'first_hook' && !start?.seen) return `the new repository ${path}`;
    return historyChanged(repository, start) ? `the commits or branches of ${path}` : [];
  });
  const missing = missingRepositories(view).map((path) => `the removed repository ${path}`);
  return [...missing, ...repositories, ...changedFiles(statesOf(snapshot), baseline)];
}
