import { constants } from 'node:fs';
import { batchesOf } from './batches.js';
import { LINK_MODE } from './git-status.js';
import { joinPath } from './paths.js';
import { type WorkspaceShell, WorkspaceUnreadable } from './workspace-shell.js';

const RECORD = /^([\da-f]+) (\d+) (\d+) (\d+) \S+ [\d:]+(\.\d+)? (?:[+-]\d+ )?\.\/(.+)$/s;
/** For this many seconds after a write, another may get the same change time. */
const CLOCK_RESOLUTION = 2;

export interface FileInfo {
  /** An `unlistable` folder can be written to unseen, and a `closed` one cannot. */
  kind: 'file' | 'link' | 'folder' | 'special' | 'closed' | 'unlistable';
  /** As git would record it. */
  mode: string;
  size: number;
  /** Changes with every write. */
  stamp: string;
  /** The stamp is so new that another write might not change it. */
  isRecent: boolean;
}

/** The digests that earlier snapshots found, by path. */
export type DigestCache = Map<string, { stamp: string; digest: string }>;

function kindOf(bits: number): Pick<FileInfo, 'kind' | 'mode'> {
  const type = bits & constants.S_IFMT;
  if (type === constants.S_IFLNK) return { kind: 'link', mode: LINK_MODE };
  if (type === constants.S_IFREG) return { kind: 'file', mode: bits & constants.S_IXUSR ? '100755' : '100644' };
  return { kind: type === constants.S_IFDIR ? 'folder' : 'special', mode: '' };
}

/** Describes the paths that exist. */
export async function describeFiles(shell: WorkspaceShell, paths: string[]): Promise<Map<string, FileInfo>> {
  const found = new Map<string, FileInfo>();
  for await (const batch of batchesOf(paths)) {
    const printed = await shell.output('describe', ...batch.map((path) => `./${path}`));
    // The workspace itself is described first, which shows that stat works.
    const [now = '', workspace = '', ...records] = printed.split('//\n');
    if (!workspace.endsWith(' .')) throw new WorkspaceUnreadable('The image has no stat of coreutils or busybox.');
    for (const record of records) {
      const [, bits = '', size, inode, seconds, fraction = '', path] = RECORD.exec(record) ?? [];
      const [, label, labelled = ''] = /^(closed|unlistable) \.\/(.+)$/s.exec(record) ?? [];
      const isRecent = Number(seconds) + CLOCK_RESOLUTION > Number(now.slice('now '.length));
      const stamp = `${inode}:${size}:${seconds}${fraction}`;
      if (path) found.set(path, { ...kindOf(parseInt(bits, 16)), size: Number(size), stamp, isRecent });
      const info = found.get(labelled);
      if (info) info.kind = label as 'closed' | 'unlistable';
    }
  }
  return found;
}

/**
 * Hashes files and links: in a repository as git would, and elsewhere with SHA-256. Those that cannot be read are left
 * out. Paths are relative to the repository. `options` are for `git hash-object`.
 */
export async function digestFiles(
  shell: WorkspaceShell,
  repository: string | undefined,
  files: Map<string, FileInfo>,
  cache: DigestCache,
  options: string[] = [],
): Promise<Map<string, string>> {
  const digests = new Map<string, string>();
  const cacheKey = (path: string): string =>
    repository ? `git${options.join()} ${joinPath(repository, path)}` : `plain ${path}`;
  const hasher = repository ? ['local_git', 'hash-object', ...options] : ['sha256sum'];

  const digest = async (paths: string[], command: string[]): Promise<boolean> => {
    const printed = await (repository ? shell.runIn(repository, ...command) : shell.run(...command));
    const found = printed?.match(/(?<=^\\?)[\da-f]{40,64}/gm) ?? [];
    if (found.length !== paths.length) return false;
    for (const [index, path] of paths.entries()) {
      const [info, value = ''] = [files.get(path), found[index]];
      digests.set(path, value);
      if (info && !info.isRecent) cache.set(cacheKey(path), { stamp: info.stamp, digest: value });
    }
    return true;
  };

  const unknown: string[] = [];
  for (const [path, { kind, stamp }] of files) {
    const known = cache.get(cacheKey(path));
    if (known?.stamp === stamp) digests.set(path, known.digest);
    else if (kind === 'file') unknown.push(path);
    else await digest([path], ['digest_link', `./${path}`, ...hasher, ...(repository ? ['--stdin'] : [])]);
  }
  for await (const batch of batchesOf(unknown)) {
    if (await digest(batch, [...hasher, ...batch.map((path) => `./${path}`)])) continue;
    // One file that has just been deleted fails its whole batch.
    for (const path of batch) await digest([path], [...hasher, `./${path}`]);
  }
  return digests;
}

/** Reads files and links outside any repository. The content of one that cannot be read is undefined. */
export async function* readFiles(
  shell: WorkspaceShell,
  files: Map<string, FileInfo>,
): AsyncGenerator<{ path: string; content: string | undefined }> {
  const pathsOf = (kind: FileInfo['kind']): string[] =>
    [...files.keys()].filter((path) => files.get(path)?.kind === kind);
  for (const path of pathsOf('link')) yield { path, content: await shell.content(path) };
  for await (const batch of batchesOf(pathsOf('file'))) {
    // One process reads a whole batch. If the sizes no longer add up, a file has changed, and each is read alone.
    const sizes = batch.map((path) => files.get(path)?.size ?? 0);
    const joined = await shell.run('cat', ...batch.map((path) => `./${path}`));
    const isIntact = joined?.length === sizes.reduce((sum, size) => sum + size, 0);
    let start = 0;
    for (const [index, path] of batch.entries()) {
      const end = start + (sizes[index] ?? 0);
      yield { path, content: isIntact ? joined.slice(start, end) : await shell.content(path) };
      start = end;
    }
  }
}
