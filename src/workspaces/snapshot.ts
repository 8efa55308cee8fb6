import { createHash } from 'node:crypto';
import { describeFiles, type DigestCache, digestFiles, type FileInfo } from './file-reader.js';
import { type Blob, type GitStatus, parseStatus, SUBMODULE_MODE } from './git-status.js';
import { joinPath } from './paths.js';
import { type WorkspaceShell, WorkspaceUnreadable } from './workspace-shell.js';

const MAX_FILES = 200_000;
/** A larger file that git does not track is compared by its change time, and is not read. */
const LARGEST_HASHED = 64 * 2 ** 20;
const DELETED = 'deleted';
/** The state of a file that a sparse checkout leaves out. To git, it is unchanged. */
export const SPARSE = 'sparse';

export interface FileState {
  /** Its mode and a digest of its content, or a word for why it has none. Equal states mean equal files. */
  state: string;
  /** Undefined if it is not there. */
  info?: FileInfo;
  /** The repository that it is in, if any. */
  repository?: string;
  /** What that repository's HEAD has at its path. */
  inHead?: Blob;
}

export interface RepositoryState extends Pick<GitStatus, 'head' | 'branch' | 'refs'> {
  path: string;
  /** It lies in another repository. */
  nested: boolean;
}

/** A further checkout of the repository `main`. */
export type Worktree = RepositoryState & { main: string };

/** A workspace at one moment. It leaves out what git ignores. */
export interface Snapshot {
  repositories: RepositoryState[];
  worktrees: Worktree[];
  /** Folders with a `.git` that git is missing for or cannot read. Their files count as outside any repository. */
  unreadRepositories: string[];
  /** The files that differ from their repository's HEAD, and all that are outside any repository. */
  files: Map<string, FileState>;
  /** Why some change could have gone unseen, in a sentence. */
  problem?: string;
}

class SnapshotTaker {
  private readonly snapshot: Snapshot = { repositories: [], worktrees: [], unreadRepositories: [], files: new Map() };
  /** The main repository of each worktree. */
  readonly #mains = new Map<string, string>();

  constructor(
    private readonly shell: WorkspaceShell,
    private readonly cache: DigestCache,
  ) {}

  async take(): Promise<Snapshot> {
    const { snapshot } = this;
    await this.#addFolder('list', '.');
    // A worktree may be in an ignored folder, or may have been read before its main repository.
    for (const path of this.#mains.keys()) {
      if (!snapshot.repositories.some((one) => one.path === path)) await this.#addRepository(path, true);
      snapshot.files.delete(path);
    }
    const worktrees = snapshot.repositories.flatMap((one) => {
      const main = this.#mains.get(one.path);
      return main ? { ...one, main } : [];
    });
    return { ...snapshot, worktrees, repositories: snapshot.repositories.filter(({ path }) => !this.#mains.has(path)) };
  }

  async #addFolder(command: 'list' | 'list_folder', folder: string): Promise<void> {
    const records = (await this.shell.output(command, folder === '.' ? '.' : `./${folder}`)).split('\0');
    const pathsOf = (label: string): string[] =>
      records.filter((record) => record.startsWith(label)).map((record) => record.slice(label.length + 3) || '.');
    if (pathsOf('file').includes('.')) throw new WorkspaceUnreadable('The workspace cannot be listed.');
    await this.#addFiles(undefined, new Map(pathsOf('file').map((path) => [path, {}])));
    for (const path of pathsOf('repository')) {
      if (await this.#addRepository(path, false)) continue;
      this.snapshot.unreadRepositories.push(path);
      await this.#addFolder('list_folder', path);
    }
  }

  /** Returns false if git cannot read it. */
  async #addRepository(path: string, nested: boolean): Promise<boolean> {
    const printed = await this.shell.runIn(path, 'status');
    if (printed === undefined) return false;
    const { head, branch, refs, ...status } = parseStatus(printed);
    this.snapshot.repositories.push({ path, nested, head, branch, refs });
    for (const worktree of status.worktrees) this.#mains.set(worktree, path);
    if (!status.complete) this.snapshot.problem ??= `Git cannot read all of the files in ${path}.`;
    await this.#addFiles(path, status.candidates);
    // A submodule that is not checked out has nothing to read.
    for (const inner of status.nested) await this.#addRepository(joinPath(path, inner), true);
    return true;
  }

  async #addFiles(repository: string | undefined, candidates: GitStatus['candidates']): Promise<void> {
    const { shell, snapshot, cache } = this;
    if (snapshot.files.size + candidates.size > MAX_FILES)
      throw new WorkspaceUnreadable(`The workspace has over ${MAX_FILES} files that git neither has nor ignores.`);
    const fullPath = (path: string): string => joinPath(repository ?? '.', path);
    const described = await describeFiles(shell, [...candidates.keys()].map(fullPath));
    const toHash = new Map<string, FileInfo>();
    for (const [path, { inHead }] of candidates) {
      const info = described.get(fullPath(path));
      if (info?.kind === 'link' || (info?.kind === 'file' && (inHead || info.size <= LARGEST_HASHED)))
        toHash.set(path, info);
    }
    const digests = await digestFiles(shell, repository, toHash, cache);

    // Git leaves the line ends of a file alone if it was committed with them, which it cannot know when it only hashes.
    const differing = [...toHash].filter(
      ([path, { kind }]) =>
        kind === 'file' && ![undefined, digests.get(path)].includes(candidates.get(path)?.inHead?.id),
    );
    const unfiltered = await digestFiles(shell, repository, new Map(differing), cache, ['--no-filters']);
    for (const [path, digest] of unfiltered) if (digest === candidates.get(path)?.inHead?.id) digests.set(path, digest);

    for (const [path, { inHead, mode, isSparse }] of candidates) {
      const found = described.get(fullPath(path));
      // A folder that has taken the place of a file is listed through its own files.
      const info = found?.kind === 'folder' && inHead && inHead.mode !== SUBMODULE_MODE ? undefined : found;
      if (!info && !inHead) continue;
      if (info?.kind === 'unlistable') snapshot.problem ??= `The folder ${fullPath(path)} cannot be listed.`;
      const absence = isSparse ? SPARSE : DELETED;
      const state = info ? stateOf(info, mode, digests.get(path)) : absence;
      if (state !== `${inHead?.mode} ${inHead?.id}`)
        snapshot.files.set(fullPath(path), { state, info, repository, inHead });
    }
  }
}

/** Git's own view of the mode comes first, since it knows whether the file system keeps one. */
function stateOf({ kind, mode, stamp }: FileInfo, modeInGit: string | undefined, digest: string | undefined): string {
  if (digest) return `${modeInGit ?? mode} ${digest}`;
  return kind === 'folder' || kind === 'special' ? kind : `${kind} ${stamp}`;
}

/** Throws WorkspaceUnreadable if it cannot be taken at all. */
export function takeSnapshot(shell: WorkspaceShell, cache: DigestCache): Promise<Snapshot> {
  return new SnapshotTaker(shell, cache).take();
}

/** A hash of a snapshot's contents and of its refs' values. It is null if a change could have gone unseen. */
export function fingerprintOf({ repositories, worktrees, files, problem }: Snapshot): string | null {
  if (problem) return null;
  const fingerprint = createHash('sha256').update(JSON.stringify([repositories, worktrees]));
  for (const path of [...files.keys()].sort()) fingerprint.update(`${path}\0${files.get(path)?.state}\0`);
  return fingerprint.digest('hex');
}
