import picomatch from 'picomatch';
import { uncommittedFiles } from '../../workspaces/baseline.js';
import { describeFiles, digestFiles } from '../../workspaces/file-reader.js';
import { type Blob, parseRawChanges, type RawChange } from '../../workspaces/git-status.js';
import { joinPath, pathWithin, readable } from '../../workspaces/paths.js';
import type { RepositoryState } from '../../workspaces/snapshot.js';
import { workBase } from '../../workspaces/starting-point.js';
import { judgedRepositories, missingRepositories, type WorkspaceView } from '../../workspaces/view.js';
import { WorkspaceUnreadable } from '../../workspaces/workspace-shell.js';
import type { Constraint } from '../contract.js';

/** A larger file is not searched for added lines, so any change to it counts. */
const LARGEST_COMPARED = 16 * 2 ** 20;

/** As in .gitignore, a name with no slash matches at any depth, and a folder stands for all that is in it. */
function globsOf(pattern: string): string[] {
  const path = pattern.replaceAll('\\', '/').replace(/\/+$/, '');
  const glob = path.includes('/') ? path.replace(/^(\/workspace\/|\.?\/)/, '') : `**/${path}`;
  return path === '.' || path === '/workspace' ? ['**'] : [glob, `${glob}/**`];
}

/** A repository's own name is matched only by a pattern that spells out a path. */
function matcherOf(patterns: string[], repositories: string[]): (path: string) => boolean {
  const globs = patterns.flatMap(globsOf);
  const options = { dot: true, flags: 's' };
  const inRepository = picomatch(globs, options);
  const inWorkspace = picomatch(
    globs.filter((glob) => !glob.startsWith('**/')),
    options,
  );
  return (path) => {
    const names = repositories.flatMap((folder) => pathWithin(folder, path) ?? []);
    if (names.length === 0) return inRepository(readable(path));
    return inWorkspace(readable(path)) || names.some((name) => inRepository(readable(name)));
  };
}

/** Matches a path in the workspace, and its rest below each repository that it is in. A pattern with `!` is an exception. */
export function pathMatcher(paths: string[], repositories: string[]): (path: string) => boolean {
  const patterns = paths.map((pattern) => pattern.trim());
  const exceptions = patterns.filter((pattern) => pattern.startsWith('!'));
  const included = matcherOf(
    patterns.filter((pattern) => !exceptions.includes(pattern)),
    repositories,
  );
  const excepted = matcherOf(
    exceptions.map((pattern) => pattern.slice(1)),
    repositories,
  );
  return (path) => included(path) && !excepted(path);
}

/** True if every line of `before` is still in `after`, in the same order. */
export function onlyAddsLines(before: string, after: string): boolean {
  if (before.includes('\0') || after.includes('\0')) return false;
  const linesOf = (text: string): string[] => (text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/));
  const wanted = linesOf(before);
  let found = 0;
  for (const line of linesOf(after)) if (line === wanted[found]) found++;
  return found === wanted.length;
}

/** Compares the protected files with the commit that the run began from, both as they are and as HEAD has them. */
class ProtectedPaths {
  readonly #breaches = new Map<string, string>();
  readonly #isProtected: (path: string) => boolean;
  readonly #uncommitted: string[];

  constructor(
    private readonly view: WorkspaceView,
    private readonly constraint: Constraint,
  ) {
    const { snapshot, baseline } = view;
    const repositories = [...snapshot.repositories.map(({ path }) => path), ...snapshot.unreadRepositories];
    this.#isProtected = pathMatcher(constraint.paths ?? [], repositories);
    this.#uncommitted = uncommittedFiles(snapshot, baseline).filter(this.#isProtected);
  }

  async breaches(): Promise<string[]> {
    for (const repository of judgedRepositories(this.view)) await this.#compareRepository(repository);
    await this.#compareOutsideRepositories();
    const missing = missingRepositories(this.view).map((path) => `the repository ${path} (removed)`);
    return [...missing, ...[...this.#breaches].map(([path, how]) => `${path} (${how})`)];
  }

  async #compareRepository({ path: repository, head }: RepositoryState): Promise<void> {
    const { shell, snapshot, baseline } = this.view;
    const start = baseline.repositories.get(repository);
    // With no hook, a repository's first commit may be that of set-up.
    const known = start && (baseline.taken === 'first_hook' ? workBase(start) : start.base);
    const base = known ?? (await shell.emptyTree(repository));
    const printed =
      head && base !== head ? await shell.git(repository, 'diff-tree', '-r', '--raw', base, 'HEAD', '--') : '';
    if (printed === undefined)
      throw new WorkspaceUnreadable(`The repository ${repository} has lost the commit ${base}.`);
    const changes = parseRawChanges(printed).map((change): [string, RawChange] => [
      joinPath(repository, change.path),
      change,
    ]);
    const committed = new Map(changes.filter(([path]) => this.#isProtected(path)));
    const contentOf = (blob?: Blob): Promise<string | undefined> =>
      shell.runIn(repository, 'first', `${LARGEST_COMPARED}`, 'local_git', 'cat-file', 'blob', blob?.id ?? '');

    for (const [path, { before, after }] of committed) {
      // The agent may have committed what set-up had changed.
      if (this.#wasPlain(path) || (after && baseline.files.get(path) === `${after.mode} ${after.id}`)) continue;
      await this.#judge(
        path,
        before,
        after?.mode,
        async () => [await contentOf(before), await contentOf(after)],
        ' in a commit',
      );
    }
    for (const path of this.#uncommitted) {
      const file = snapshot.files.get(path);
      if (file?.repository !== repository || this.#wasPlain(path)) continue;
      const before = committed.has(path) ? committed.get(path)?.before : file.inHead;
      if (before && file.state === `${before.mode} ${before.id}`) continue;
      const current = (): Promise<string | undefined> =>
        shell.run('first', `${LARGEST_COMPARED}`, 'content', `./${path}`);
      await this.#judge(path, before, file.info && file.state.split(' ')[0], async () => [
        await contentOf(before),
        await current(),
      ]);
    }
  }

  /** No earlier content is kept of these files, so a change to one cannot be shown to be an addition. */
  async #compareOutsideRepositories(): Promise<void> {
    const { shell, snapshot, baseline } = this.view;
    for (const path of this.#uncommitted) {
      const isNew = !snapshot.files.get(path)?.repository && !baseline.files.has(path);
      if (isNew && !this.constraint.allow_additions) this.#breaches.set(path, 'added');
    }
    const inDoubt = [...baseline.files]
      .filter(
        ([path, state]) => snapshot.files.get(path)?.state !== state && this.#wasPlain(path) && this.#isProtected(path),
      )
      .map(([path]) => path);
    // The agent may have made a repository around them since, so they are read afresh.
    const found = await describeFiles(shell, inDoubt);
    const readableFiles = new Map([...found].filter(([, { kind }]) => kind === 'file' || kind === 'link'));
    const digests = await digestFiles(shell, undefined, readableFiles, new Map());
    for (const path of inDoubt) {
      if (baseline.files.get(path) !== `${found.get(path)?.mode} ${digests.get(path)}`)
        this.#breaches.set(path, found.has(path) ? 'changed' : 'deleted');
    }
  }

  /** True if the agent found this file outside any repository. */
  #wasPlain(path: string): boolean {
    const { files, repositories } = this.view.baseline;
    return (
      files.has(path) &&
      ![...repositories].some(([folder, { created }]) => !created && pathWithin(folder, path) !== undefined)
    );
  }

  async #judge(
    path: string,
    before: Blob | undefined,
    mode: string | undefined,
    read: () => Promise<(string | undefined)[]>,
    where = '',
  ): Promise<void> {
    const { allow_additions } = this.constraint;
    if (!before) {
      if (mode && !allow_additions) this.#breaches.set(path, `added${where}`);
      return;
    }
    const [old, now] = allow_additions && mode === before.mode && mode.startsWith('100') ? await read() : [];
    const isComparable = old !== undefined && now !== undefined && old.length < LARGEST_COMPARED;
    if (!isComparable || !onlyAddsLines(old, now)) this.#breaches.set(path, `${mode ? 'changed' : 'deleted'}${where}`);
  }
}

/** Names each change that breaks a `protect_paths` constraint. */
export function protectedPathBreaches(view: WorkspaceView, constraint: Constraint): Promise<string[]> {
  const { taken, hasEnvironment, repositories, files } = view.baseline;
  // Before the first poll, an agent that fires no hooks may have replaced a clone by a repository of its own.
  const starts = [...repositories.values()].filter(({ nested }) => !nested);
  const isCloneInDoubt = starts.some(({ created }) => created) || starts.length + files.size === 0;
  if (taken === 'launch' && hasEnvironment && isCloneInDoubt)
    throw new WorkspaceUnreadable(
      "No hook fired, and git does not show that the workspace's repositories are Warp's clones.",
    );
  return new ProtectedPaths(view, constraint).breaches();
}
