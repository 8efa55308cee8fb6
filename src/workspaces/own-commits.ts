import type { Worktree } from './snapshot.js';
import { readReflog } from './starting-point.js';
import type { WorkspaceView } from './view.js';

/** The reflog's entries for moves that only took up existing commits. */
const TAKES_EXISTING =
  /^(clone|checkout|reset|branch|update by push|initial pull|fetch|$)|: (fast-forward|forced-update|storing \w+|checkout .*|returning to .*|refs\/heads\/.* onto \w+)$/i;

/** The commits of a repository that were made in the sandbox, and not only fetched. */
export class OwnCommits {
  private constructor(
    private readonly view: WorkspaceView,
    private readonly path: string,
    /** Each with its tree. */
    private readonly made: Map<string, string>,
    /** The commits that a detached HEAD was moved away from. */
    readonly leftDetached: string[],
  ) {}

  static async of(view: WorkspaceView, path: string): Promise<OwnCommits> {
    const entries = await readReflog(view.shell, path, '--all');
    const made = entries.filter(({ subject }) => subject.startsWith('commit') || !TAKES_EXISTING.test(subject));
    const left = entries.flatMap(({ subject }) => /^checkout: moving from ([\da-f]{40,}) /.exec(subject)?.[1] ?? []);
    return new OwnCommits(view, path, new Map(made.map(({ commit, tree }) => [commit, tree])), [...new Set(left)]);
  }

  /** True if `tip` has such a commit that none of `without` has. A forge's squash of one counts, as it has the same tree. */
  async areIn(tip: string, without: (string | null | undefined)[]): Promise<boolean> {
    if (this.made.size === 0) return false;
    const excluded = without.flatMap((commit) => (commit ? `^${commit}` : []));
    const printed = await this.view.shell.git(this.path, 'rev-list', '--format=%T', tip, ...excluded, '--');
    const trees = new Set(this.made.values());
    return printed?.split('\n').some((line) => trees.has(line)) ?? false;
  }
}

/** True if a worktree has commits that are not in what its main repository has checked out. */
export async function hasUnmergedCommits(view: WorkspaceView, { path, head, main }: Worktree): Promise<boolean> {
  const merged = view.snapshot.repositories.find((one) => one.path === main);
  if (!head || head === merged?.head) return false;
  return (await OwnCommits.of(view, path)).areIn(head, [merged?.head, view.baseline.repositories.get(main)?.base]);
}
