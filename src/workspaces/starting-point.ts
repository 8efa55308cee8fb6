import type { RepositoryState } from './snapshot.js';
import type { WorkspaceShell } from './workspace-shell.js';

/** How a run found one repository. It is stored as JSON. */
export interface StartingPoint {
  /** The commit that the run began from. Null if the repository had none yet. */
  base: string | null;
  /** The repository was made during the run, with no clone. `base` is then its first commit. */
  created?: boolean;
  /** The commit that was cloned, which is not `base` if a ref was checked out next. */
  cloned?: string;
  /** `base` is a ref that was checked out at the start of the run. */
  isRef?: boolean;
  /** It lies in another repository. */
  nested?: boolean;
  /** Its remotes' URLs, without credentials. */
  remotes: string[];
  /** Its branches, and the one that was checked out. They are only known if it was seen before the agent acted. */
  seen?: { branch: string | null; branches: Record<string, string> };
}

export interface ReflogEntry {
  commit: string;
  tree: string;
  /** In seconds, by the sandbox's clock. */
  at: number;
  subject: string;
}

/** The commit that the run's work is on top of. Null if all of the repository is the run's own. */
export function workBase({ base, created }: StartingPoint): string | null {
  return created ? null : base;
}

export function withoutCredentials(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/i, '$1');
}

export function branchesOf({ refs }: Pick<RepositoryState, 'refs'>): Record<string, string> {
  return Object.fromEntries(Object.entries(refs).filter(([ref]) => ref.startsWith('refs/heads/')));
}

/** The reflog of HEAD, or of every ref, oldest first. */
export async function readReflog(shell: WorkspaceShell, path: string, ref: 'HEAD' | '--all'): Promise<ReflogEntry[]> {
  const printed = await shell.git(
    path,
    'log',
    '-g',
    '--no-show-signature',
    '--date=unix',
    '--format=%H %T %gd %gs',
    ref,
    '--',
  );
  return [...(printed ?? '').matchAll(/^(\w+) (\w+) \S+@\{(\d+)\} (.*)$/gm)]
    .map(([, commit = '', tree = '', at, subject = '']) => ({ commit, tree, at: Number(at), subject }))
    .reverse();
}

export async function readRemotes(shell: WorkspaceShell, path: string): Promise<string[]> {
  const printed = await shell.git(path, 'config', '--get-regexp', '^remote\\..*\\.(push)?url$');
  return printed?.match(/(?<=^\S+ ).+$/gm) ?? [];
}

/**
 * Finds where a run began in HEAD's reflog. Warp's CLI clones, or fetches into an empty repository, and checks out
 * FETCH_HEAD if the environment names a ref. A submodule is cloned and then checked out.
 */
export function baseInReflog(
  entries: ReflogEntry[],
  { launchedAt, nested }: { launchedAt: number; nested: boolean },
): Pick<StartingPoint, 'base' | 'created' | 'isRef'> | undefined {
  const firstOfRun = entries.findIndex(({ at }) => at >= launchedAt);
  const earlier = firstOfRun < 0 ? entries : entries.slice(0, firstOfRun);
  const [first, second] = entries.slice(earlier.length);
  const checksOutRef = (entry?: ReflogEntry): entry is ReflogEntry =>
    entry?.subject.startsWith('checkout: ') === true && (nested || entry.subject.endsWith(' to FETCH_HEAD'));

  if (checksOutRef(first)) return { base: first.commit, isRef: true };
  if (earlier.length > 0) return { base: earlier.at(-1)?.commit ?? null };
  const { commit = null, subject = '?' } = entries[0] ?? {};
  if (subject.startsWith('commit (initial)')) return { base: commit, created: true };
  if (subject.startsWith('clone: ') && checksOutRef(second)) return { base: second.commit, isRef: true };
  // The first entry of a worktree has no subject.
  if (/^(clone: |initial pull|$)/.test(subject)) return { base: commit };
  return undefined;
}

/** The starting point of a repository on which the agent has yet to act. */
export async function observeStart(shell: WorkspaceShell, repository: RepositoryState): Promise<StartingPoint> {
  const { path, head, branch, nested } = repository;
  const remotes = (await readRemotes(shell, path)).map(withoutCredentials);
  return { base: head, nested, remotes, seen: { branch, branches: branchesOf(repository) } };
}

/** The starting point of a repository on which the agent may have acted, or undefined if git does not tell it. */
export async function inferStart(
  shell: WorkspaceShell,
  { path, head, nested }: RepositoryState,
  launchedAt: number,
): Promise<StartingPoint | undefined> {
  // A clone that is under way has no HEAD yet.
  if (!head) return undefined;
  const entries = await readReflog(shell, path, 'HEAD');
  let found = baseInReflog(entries, { launchedAt, nested });
  if (!found) {
    const forkPoint = await shell.git(path, 'merge-base', 'HEAD', 'refs/remotes/origin/HEAD');
    if (!forkPoint) return undefined;
    found = { base: forkPoint.trim() };
  }

  // The agent may have changed the remotes, so the one that was cloned counts. The reflog names it without its user.
  const configured = (await readRemotes(shell, path)).map(withoutCredentials);
  const [, source] = /^clone: from (.+)$/.exec(entries[0]?.subject ?? '') ?? [];
  const sameRemote = configured.find((url) => url.replace(/(?<=^|\/\/)[^/@]+@/, '') === source);
  return { ...found, nested, cloned: entries[0]?.commit, remotes: source ? [sameRemote ?? source] : configured };
}
