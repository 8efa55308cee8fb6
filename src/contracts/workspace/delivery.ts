import { hash } from 'node:crypto';
import { nameSome } from '../../text/list.js';
import { uncommittedFiles } from '../../workspaces/baseline.js';
import { OwnCommits } from '../../workspaces/own-commits.js';
import { readable } from '../../workspaces/paths.js';
import type { Remote, RemoteAnswer } from '../../workspaces/remote.js';
import { type RepositoryState, SPARSE } from '../../workspaces/snapshot.js';
import { readRemotes, withoutCredentials, workBase } from '../../workspaces/starting-point.js';
import {
  comparisonProblem,
  judgedRepositories,
  missingRepositories,
  type NoView,
  type WorkspaceView,
} from '../../workspaces/view.js';
import type { Delivery } from '../verification/grader.js';

export type AskRemote = (remote: Remote) => Promise<RemoteAnswer>;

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
  const start = view.baseline.repositories.get(path);
  const { remotes = [] } = start ?? {};
  // A repository that the run began can only have been given its remote by the agent.
  const isNew = remotes.length === 0 && start !== undefined && workBase(start) === null;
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
  const uncommitted = uncommittedFiles(snapshot, baseline).filter((path) => {
    const file = snapshot.files.get(path);
    return file?.repository !== undefined && file.state !== SPARSE;
  });
  if (uncommitted.length > 0) problems.push(`These files are not committed: ${nameSome(uncommitted.map(readable))}.`);

  let hasNewCommit = false;
  const confirmed: string[] = [];
  for (const repository of judgedRepositories(view)) {
    const { path, head } = repository;
    const start = baseline.repositories.get(path);
    if (!head || !start || head === workBase(start)) continue;
    hasNewCommit ||= await (await OwnCommits.of(view, path)).areIn(head, [workBase(start)]);
    // Deleting the branch from the remote changes the refs, after which the remote is asked again.
    const state = hash('sha256', JSON.stringify(repository));
    const unpushed = earlier?.confirmed.includes(state) ? undefined : await remoteProblem(view, repository, ask);
    if (unpushed) problems.push(unpushed);
    else confirmed.push(state);
  }
  if (!hasNewCommit)
    problems.unshift('There is no new commit. Commit the work and push it, and leave its branch checked out.');
  return { problems, confirmed };
}
