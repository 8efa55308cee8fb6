import { hash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Masker } from '../../runs/secrets/masker.js';
import { startFolderOf } from '../baseline.js';
import { batchesOf } from '../batches.js';
import { type FileInfo, readFiles } from '../file-reader.js';
import { parseRawChanges, type RawChange, SUBMODULE_MODE } from '../git-status.js';
import { hasUnmergedCommits, OwnCommits } from '../own-commits.js';
import { joinPath, pathWithin, unquotePath } from '../paths.js';
import { type FileState, type RepositoryState, SPARSE, type Worktree } from '../snapshot.js';
import { branchesOf, workBase } from '../starting-point.js';
import type { WorkspaceView } from '../view.js';
import { isBinary, newFileHunk } from './bodies.js';
import { DiffBuilder, HEADER_BYTES } from './builder.js';
import type { Diff } from './diff.js';

const depthOf = (path: string): number => path.split('/').length;

/** Makes the diff of a workspace against its baseline: commits, uncommitted changes and new files. */
class DiffCapture {
  constructor(
    private readonly view: WorkspaceView,
    private readonly builder: DiffBuilder,
  ) {}

  async addRepository(repository: RepositoryState): Promise<void> {
    const { path, head, nested } = repository;
    const start = this.view.baseline.repositories.get(path);
    // With no known base, what is uncommitted can still be told.
    if (head && !start) this.builder.omit(path, 'unreadable');
    let base = start ? workBase(start) : head;
    // A submodule that was only moved to another commit has no changes of its own.
    if (nested && head && base !== head && !(await (await OwnCommits.of(this.view, path)).areIn(head, [base])))
      base = head;
    this.builder.addRepository({ path, base, head });
    await this.#omitOtherBranches(repository);
    await this.#addChanges(repository, base);
  }

  /** A worktree's commits are given only if its main repository does not have them too. */
  async addWorktree(worktree: Worktree): Promise<void> {
    const { shell, baseline } = this.view;
    const { path, head, main } = worktree;
    const mainBase = baseline.repositories.get(main)?.base;
    const forkPoint =
      mainBase && (await hasUnmergedCommits(this.view, worktree))
        ? await shell.git(path, 'merge-base', mainBase, 'HEAD')
        : undefined;
    const base = forkPoint?.trim() ?? head;
    this.builder.addRepository({ path, base, head, isWorktree: true });
    await this.#addChanges(worktree, base);
  }

  async #addChanges({ path, head }: RepositoryState, base: string | null): Promise<void> {
    const { builder } = this;
    const { shell } = this.view;
    const files = this.#filesThatFit(path);
    if (base === head && files.length === 0) return;

    await shell.beginDiff();
    const from = base ?? (await shell.emptyTree(path));
    if ((await shell.runIn(path, 'start_index', head ?? '--empty')) === undefined)
      return builder.omit(path, 'unreadable');
    await this.#stage(path, files);
    const diff = ['diff_git', '-c', `core.bigFileThreshold=${builder.fileLimit}`, 'diff-index', '--cached', '-M'];
    const listed = await shell.runIn(path, ...diff, '--raw', from, '--');
    if (listed === undefined) return builder.omit(path, 'unreadable');
    const cap = 2 * builder.room;
    const patch = (await shell.runIn(path, 'first', `${cap}`, ...diff, '-p', from, '--')) ?? '';
    const changes = parseRawChanges(listed);
    await this.#addPatch(path, changes, patch, patch.length >= cap);
    await this.#omitFiltered(path, changes);
  }

  async #omitFiltered(repository: string, changes: RawChange[]): Promise<void> {
    for await (const batch of batchesOf(changes.flatMap(({ path, after }) => (after ? path : [])))) {
      const printed = await this.view.shell.git(repository, 'check-attr', 'filter', '--', ...batch);
      for (const [, path = ''] of (printed ?? '').matchAll(/^(.*): filter: (?!unspecified$|unset$)/gm))
        this.builder.omit(joinPath(repository, unquotePath(path)), 'filtered');
    }
  }

  /** Only new files can be given in full here, since no earlier content is kept. */
  async addFilesOutsideRepositories(): Promise<void> {
    const { builder } = this;
    const { shell, snapshot, baseline } = this.view;
    for (const path of baseline.fromImage) {
      if (baseline.files.has(path) && !snapshot.files.has(path)) builder.omit(path, 'no_original');
    }
    const added = new Map<string, FileInfo>();
    for (const [path, { info }] of this.#filesThatFit(undefined)) {
      if (!info || baseline.fromImage.has(path) || /(^|\/)\.git(\/|$)/.test(path)) builder.omit(path, 'no_original');
      else added.set(path, info);
    }
    for await (const { path, content } of readFiles(shell, added)) {
      const info = added.get(path);
      if (!info || content === undefined) {
        builder.omit(path, 'unreadable');
        continue;
      }
      const id = hash('sha1', Buffer.from(`blob ${content.length}\0${content}`, 'latin1'));
      const header = { path, after: { mode: info.mode, id } };
      if (isBinary(content)) builder.addBinary(header, content);
      else builder.addText(header, newFileHunk(content));
    }
  }

  /** The uncommitted files of a repository. If there are too many new ones, those nearest to its root are kept. */
  #filesThatFit(repository: string | undefined): [string, FileState][] {
    const { builder } = this;
    const { snapshot, baseline } = this.view;
    const changed = [...snapshot.files]
      .filter(
        ([path, file]) => file.repository === repository && ![SPARSE, baseline.files.get(path)].includes(file.state),
      )
      .sort(([a], [b]) => depthOf(a) - depthOf(b));
    const fitting: [string, FileState][] = [];
    let { room } = builder;
    for (const [path, file] of changed) {
      const { kind = 'file', size = 0 } = file.info ?? {};
      const bytes = file.inHead ? 0 : size + HEADER_BYTES;
      if (file.inHead?.mode === SUBMODULE_MODE) builder.omit(path, 'submodule');
      // A folder here is a repository, which has a diff of its own.
      if (kind === 'folder' || kind === 'special') continue;
      if (kind !== 'file' && kind !== 'link') builder.omit(path, 'unreadable');
      else if (size > builder.fileLimit) builder.omit(path, 'too_large');
      else if (bytes > room) builder.omit(path, 'over_limit');
      else {
        room -= bytes;
        fitting.push([path, file]);
      }
    }
    return fitting;
  }

  async #stage(repository: string, files: [string, FileState][]): Promise<void> {
    const update = async (options: string[], paths: string[]): Promise<void> => {
      const within = paths.map((path) => pathWithin(repository, path) ?? path);
      if (
        (await this.view.shell.runIn(repository, 'diff_git', 'update-index', ...options, '--', ...within)) !== undefined
      )
        return;
      // One file that cannot be read fails its whole batch.
      if (paths.length > 1) for (const path of paths) await update(options, [path]);
      else this.builder.omit(paths.join(), 'unreadable');
    };
    const pathsThat = (exist: boolean): string[] =>
      files.filter(([, { info }]) => !!info === exist).map(([path]) => path);
    for await (const batch of batchesOf(pathsThat(false))) await update(['--force-remove'], batch);
    for await (const batch of batchesOf(pathsThat(true))) await update(['--add', '--remove', '--replace'], batch);
  }

  /** Git's patch has a section for each change, in their order, and two for a file that became a link or the reverse. */
  async #addPatch(repository: string, changes: RawChange[], patch: string, wasCut: boolean): Promise<void> {
    const sections = patch.split(/(?<=\n)(?=diff --git )/).slice(0, wasCut ? -1 : undefined);
    const paired = changes.flatMap(splitTypeChange).map((change, index) => ({ change, section: sections[index] }));
    // Changes to existing files come first, so that generated files cannot take all of the room.
    const rank = ({ before, path }: RawChange): number => (before ? 0 : depthOf(path));
    paired.sort((a, b) => rank(a.change) - rank(b.change));
    for (const [index, { change, section }] of paired.entries()) {
      // Masking thousands of files takes a while, during which other requests must be served.
      if (index % 256 === 255) await setImmediate();
      const { before, after, oldPath } = change;

      const header = {
        before,
        after,
        path: joinPath(repository, change.path),
        oldPath: oldPath && joinPath(repository, oldPath),
      };
      const hunksAt = section?.indexOf('\n@@ ') ?? -1;
      if (before?.mode === SUBMODULE_MODE || after?.mode === SUBMODULE_MODE)
        this.builder.omit(header.path, 'submodule');
      else if (!section) this.builder.omit(header.path, wasCut ? 'over_limit' : 'unreadable');
      else if (hunksAt >= 0) this.builder.addText(header, section.slice(hunksAt + 1));
      else if (section.includes('\nBinary files ')) await this.#addBinary(repository, header);
      else this.builder.addText(header, '');
    }
  }

  async #addBinary(repository: string, header: RawChange): Promise<void> {
    const { builder } = this;
    if (!header.after) return builder.addBinary(header, '');
    const read = (option: string): Promise<string | undefined> =>
      this.view.shell.runIn(repository, 'diff_git', 'cat-file', option, header.after?.id ?? '');
    const size = Number(await read('-s'));
    if (size > builder.fileLimit) return builder.omit(header.path, 'too_large');
    if (size > builder.room) return builder.omit(header.path, 'over_limit');
    const content = await read('-p');
    if (content === undefined) builder.omit(header.path, 'unreadable');
    else builder.addBinary(header, content);
  }

  async #omitOtherBranches({ path, head, refs }: RepositoryState): Promise<void> {
    const { snapshot, baseline } = this.view;
    const { base, seen } = baseline.repositories.get(path) ?? {};
    const checkedOut = [head, ...snapshot.worktrees.flatMap((one) => (one.main === path ? one.head : []))];
    const own = await OwnCommits.of(this.view, path);
    const branches = Object.entries(branchesOf({ refs })).filter(([ref, commit]) => seen?.branches[ref] !== commit);
    for (const [ref, commit] of branches) {
      if (await own.areIn(commit, [...checkedOut, base]))
        this.builder.omit(joinPath(path, `.git/${ref}`), 'other_branch');
    }
    for (const commit of own.leftDetached) {
      if (await own.areIn(commit, [...checkedOut, base, ...branches.map(([, tip]) => tip)]))
        this.builder.omit(joinPath(path, `.git/${commit}`), 'other_branch');
    }
    if (refs['refs/stash']) this.builder.omit(joinPath(path, '.git/refs/stash'), 'other_branch');
  }
}

function splitTypeChange(change: RawChange): RawChange[] {
  const { path, before, after } = change;
  const keepsType = !before || !after || before.mode.slice(0, 3) === after.mode.slice(0, 3);
  return keepsType
    ? [change]
    : [
        { path, before },
        { path, after },
      ];
}

export async function captureDiff(view: WorkspaceView, masker: Masker, limit: number): Promise<Diff> {
  const { snapshot, baseline } = view;
  const builder = new DiffBuilder(baseline.folder ?? startFolderOf(snapshot), masker, limit);
  const capture = new DiffCapture(view, builder);
  if (snapshot.problem) builder.omit('.', 'unreadable');
  for (const repository of snapshot.repositories) await capture.addRepository(repository);
  for (const worktree of snapshot.worktrees) await capture.addWorktree(worktree);
  await capture.addFilesOutsideRepositories();
  // The sort is stable, so a file is still deleted before a link takes its place.
  builder.diff.files.sort((a, b) => Number(a.path > b.path) - Number(a.path < b.path));
  return builder.diff;
}
