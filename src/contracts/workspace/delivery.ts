import { hash } from 'node:crypto';
import { nameSome } from '../../text/list.js';
import { uncommittedFiles } from '../../workspaces/baseline.js';
import { readable } from '../../workspaces/paths.js';
import type { Remote, RemoteAnswer } from '../../workspaces/remote.js';
import type { RepositoryState } from '../../workspaces/snapshot.js';
import { readReflog, readRemotes, withoutCredentials } from '../../workspaces/starting-point.js';
import { comparisonProblem, missingRepositories, type NoView, type WorkspaceView } from '../../workspaces/view.js';
import type { Delivery } from '../verification/grader.js';

/** The reflog's entries for moves that only took up existing commits. */
const TAKES_EXISTING =
  /^(clone|checkout|reset|branch|update by push|initial pull|fetch|$)|: (fast-forward|forced-update|storing \w+|checkout .*|returning to .*|refs\/heads\/.* onto \w+)$/i;

export type AskRemote = (remote: Remote) => Promise<RemoteAnswer>;

/** True if HEAD has a commit that was made here, and not only fetched. */
async function hasOwnCommit({ shell, baseline }: WorkspaceView, { path }: RepositoryState): Promise<boolean> {
  const { base, created } = baseline.repositories.get(path) ?? {};
  const gained = new Set(
    (await shell.git(path, 'rev-list', 'HEAD', ...(base && !created ? [`^${base}`] : []), '--'))?.split('\n'),
  );
  const entries = await readReflog(shell, path, '--all');
  return entries.some(
    ({ commit, subject }) => gained.has(commit) && (subject.startsWith('commit') || !TAKES_EXISTING.test(subject)),
  );
}

/** The run's token is GitHub's. Another host gets it only if the run's first repository, which Warp cloned, is there. */
function mayHaveToken(url: string, { baseline }: WorkspaceView): boolean {
  const [first] = baseline.repositories.values();
  const { origin } = URL.parse(url) ?? {};
  return origin === 'https://github.com' || (!!origin && URL.parse(first?.remotes[0] ?? '')?.origin === origin);
}

/** Resolves to the reason if none of the remotes that the repository began with has its HEAD. */
async function remoteProblem(
  view: WorkspaceView,
  { path, head }: RepositoryState,
  ask: AskRemote,
): Promise<string | undefined> {
  const configured = await readRemotes(view.shell, path);
  const { remotes = [], created, base } = view.baseline.repositories.get(path) ?? {};
  // A repository that the run began can only have been given its remote by the agent.
  const isNew = remotes.length === 0 && (created === true || base === null);
  const name = readable(path);
  let problem = `The repository ${name} had no remote to push to when the run began.`;
  for (const known of new Set(isNew ? configured.map(withoutCredentials) : remotes)) {
    const url = configured.find((one) => withoutCredentials(one) === known) ?? known;
    const answer = await ask({ repository: path, commit: head ?? '', url, withToken: mayHaveToken(known, view) });
    if (answer === 'has') return undefined;
    problem =
      answer === 'lacks'
        ? `The commit ${head?.slice(0, 12)} of ${name} is not on ${readable(known)}. Push it.`
        : `The remote ${readable(known)} could not be asked whether it has the work. ${answer.error}`;
  }
  return problem;
}

/** Finds out whether the work is committed and pushed. A remote is not asked again about what `earlier` has confirmed. */
export async function examineDelivery(
  view: WorkspaceView | NoView,
  ask: AskRemote,
  earlier?: Delivery | null,
): Promise<Delivery> {
  const problem = 'problem' in view ? view.problem : comparisonProblem(view);
  if ('problem' in view || problem)
    return { problems: [`The repositories could not be examined. ${readable(problem ?? '')}`], confirmed: [] };

  const { snapshot, baseline } = view;
  const problems = missingRepositories(view).map((path) => `The repository ${readable(path)} has been removed.`);
  const uncommitted = uncommittedFiles(snapshot, baseline).filter((path) => snapshot.files.get(path)?.repository);
  if (uncommitted.length > 0) problems.push(`These files are not committed: ${nameSome(uncommitted.map(readable))}.`);

  const changed = snapshot.repositories.filter(({ path, head }) => {
    const start = baseline.repositories.get(path);
    return head !== null && (head !== start?.base || start.created === true);
  });
  let hasNewCommit = false;
  const confirmed: string[] = [];
  for (const repository of changed) {
    hasNewCommit ||= await hasOwnCommit(view, repository);
    // Deleting the branch from the remote changes the refs, after which the remote is asked again.
    const state = hash('sha256', JSON.stringify(repository));
    const unpushed = earlier?.confirmed.includes(state) ? undefined : await remoteProblem(view, repository, ask);
    if (unpushed) problems.push(unpushed);
    else confirmed.push(state);
  }
  if (!hasNewCommit) problems.unshift('There is no new commit. Commit the work, and push it.');
  return { problems, confirmed };
}
