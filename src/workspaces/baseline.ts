import { joinPath, pathWithin } from './paths.js';
import { type FileState, type RepositoryState, type Snapshot, SPARSE } from './snapshot.js';
import { inferStart, observeStart, type StartingPoint } from './starting-point.js';
import type { WorkspaceShell } from './workspace-shell.js';

/** The `state` of files, by path. A path that is not here is as HEAD has it, or does not exist. */
export type FileStates = Map<string, string>;

/** The workspace as the agent found it. */
export interface Baseline {
  /** Warp's CLI clones and sets up after the launch, so only a first hook shows where the agent's own work begins. */
  taken: 'launch' | 'first_hook';
  /** In seconds, by the sandbox's clock. */
  launchedAt: number;
  /** The run names an environment, whose repositories Warp's CLI clones. */
  hasEnvironment?: boolean;
  /** Where Warp starts the agent, once that is known. */
  folder?: string;
  repositories: Map<string, StartingPoint>;
  files: FileStates;
  /** The files outside any repository that the image came with. */
  fromImage: Set<string>;
  /** The states in which checks have left the files that they wrote. Null is a file that they removed or put back. */
  checkOutputs: Map<string, string | null>;
}

export function statesOf({ files }: Snapshot): FileStates {
  return new Map([...files].map(([path, { state }]) => [path, state]));
}

export function emptyBaseline(launchedAt: number): Baseline {
  return {
    taken: 'launch',
    launchedAt,
    repositories: new Map(),
    files: new Map(),
    fromImage: new Set(),
    checkOutputs: new Map(),
  };
}

/** Where Warp starts an agent among these repositories: in the sole one, or else in the workspace. */
export function startFolderOf({ repositories, unreadRepositories }: Snapshot): string {
  const [first, ...others] = [
    ...repositories.filter(({ nested }) => !nested).map(({ path }) => path),
    ...unreadRepositories,
  ];
  return first !== undefined && others.length === 0 && !first.includes('/') ? first : '.';
}

/** Makes the baseline that of a workspace on which the agent has yet to act. */
export async function observe(shell: WorkspaceShell, snapshot: Snapshot, baseline: Baseline): Promise<Baseline> {
  const repositories = new Map<string, StartingPoint>();
  for (const repository of snapshot.repositories)
    repositories.set(repository.path, await observeStart(shell, repository));
  return { ...baseline, repositories, files: statesOf(snapshot) };
}

/** Returns a starting point only if it is new. Warp's CLI may check out a ref after a repository was first seen. */
async function newStart(
  shell: WorkspaceShell,
  repository: RepositoryState,
  baseline: Baseline,
): Promise<StartingPoint | undefined> {
  const known = baseline.repositories.get(repository.path);
  if (!known) return inferStart(shell, repository, baseline.launchedAt);
  if (baseline.taken === 'first_hook' || known.isRef || repository.head === known.base) return undefined;
  const { base = null, isRef, cloned } = (await inferStart(shell, repository, baseline.launchedAt)) ?? {};
  const hasSameReflog = known.seen !== undefined || cloned === known.cloned;
  return isRef && hasSameReflog ? { ...known, base, isRef, cloned, seen: undefined } : undefined;
}

/** Adds the repositories that have appeared since. Returns the same baseline if there are none. */
export async function withNewRepositories(
  shell: WorkspaceShell,
  snapshot: Snapshot,
  baseline: Baseline,
): Promise<Baseline> {
  let result = baseline;
  for (const repository of snapshot.repositories) {
    const { path } = repository;
    const start = await newStart(shell, repository, baseline);
    if (!start) continue;
    // If git was installed after the launch, the baseline has the repository's files as plain ones.
    const wasUnread = baseline.files.has(joinPath(path, '.git/HEAD'));
    const files = new Map([...result.files].filter(([file]) => !wasUnread || pathWithin(path, file) === undefined));
    result = { ...result, files, repositories: new Map(result.repositories).set(path, start) };
  }
  return result;
}

function differences(a: FileStates, b: FileStates): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((path) => a.get(path) !== b.get(path)).sort();
}

/** The files that are neither as the agent found them nor as checks left them. Commits are not looked at. */
export function changedFiles(files: FileStates, baseline: Baseline): string[] {
  const isOnlySparse = (path: string): boolean =>
    [files, baseline.files].every((states) => (states.get(path) ?? SPARSE) === SPARSE);
  return differences(files, baseline.files).filter(
    (path) => baseline.checkOutputs.get(path) !== (files.get(path) ?? null) && !isOnlySparse(path),
  );
}

/**
 * The files that differ from HEAD by the agent's doing. Unlike in `changedFiles`, only a new file can be a check's
 * output here, so that a job in the background cannot change a tracked file unseen while checks run.
 */
export function uncommittedFiles({ files }: Snapshot, baseline: Baseline): string[] {
  const isAgents = ([path, { state, inHead }]: [string, FileState]): boolean =>
    state !== baseline.files.get(path) &&
    (inHead !== undefined || baseline.files.has(path) || state !== baseline.checkOutputs.get(path));
  return [...files]
    .filter(isAgents)
    .map(([path]) => path)
    .sort();
}

/** Records what was written while checks ran as their output, except in files that the agent had changed before. */
export function withCheckOutputs(baseline: Baseline, before: FileStates, after: FileStates): Baseline {
  const changedByAgent = new Set(changedFiles(before, baseline));
  const written = differences(before, after).filter((path) => !changedByAgent.has(path));
  const outputs = written.map((path): [string, string | null] => [path, after.get(path) ?? null]);
  return { ...baseline, checkOutputs: new Map([...baseline.checkOutputs, ...outputs]) };
}
