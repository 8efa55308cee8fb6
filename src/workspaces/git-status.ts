import { unquotePath } from './paths.js';

export const SUBMODULE_MODE = '160000';
export const LINK_MODE = '120000';

/** A file as git records it. */
export interface Blob {
  mode: string;
  id: string;
}

/** One line of git's `--raw` output. `before` is undefined for a new file, and `after` for a deleted one. */
export interface RawChange {
  path: string;
  oldPath?: string;
  before?: Blob;
  after?: Blob;
}

export interface GitStatus {
  /** The commit that is checked out. Null before the first commit. */
  head: string | null;
  /** The ref that is checked out. Null if HEAD is detached. */
  branch: string | null;
  refs: Record<string, string>;
  /** The paths that may differ from HEAD, each with what HEAD has there and the mode that git sees now. */
  candidates: Map<string, { inHead?: Blob; mode?: string; isSparse?: boolean }>;
  /** Submodules, and repositories that git does not track. */
  nested: string[];
  /** Its linked worktrees, by their paths in the workspace. */
  worktrees: string[];
  /** False if git could not look at every file. */
  complete: boolean;
}

const blobOf = (mode = '', id = ''): Blob | undefined => (Number(mode) === 0 ? undefined : { mode, id });

export function parseRawChange(line: string): RawChange | undefined {
  const match = /^:(\d+) (\d+) (\w+) (\w+) \w+\t([^\t]+)(?:\t(.+))?$/.exec(line);
  if (!match) return undefined;
  const [, oldMode, newMode, oldId, newId, first = '', second] = match;
  const paths = second ? { oldPath: unquotePath(first), path: unquotePath(second) } : { path: unquotePath(first) };
  return { ...paths, before: blobOf(oldMode, oldId), after: blobOf(newMode, newId) };
}

export function parseRawChanges(output: string): RawChange[] {
  return output.split('\n').flatMap((line) => parseRawChange(line) ?? []);
}

/** Reads what `status` in docker/workspace/inspect.sh prints. Git names a folder that it cannot open only in words. */
export function parseStatus(output: string): GitStatus {
  const status: GitStatus = {
    head: null,
    branch: null,
    refs: {},
    candidates: new Map(),
    nested: [],
    worktrees: [],
    complete: true,
  };
  const addCandidate = (path: string, inHead?: Blob, isSparse?: boolean): void => {
    if (!status.candidates.has(path)) status.candidates.set(path, { inHead, isSparse });
  };
  for (const line of output.split('\n')) {
    const change = parseRawChange(line);
    const [, commit = '', ref] = /^([\da-f]{40,64}) (\S+)$/.exec(line) ?? [];
    const [, mode = '', id = '', indexed] = /^[A-Za-z] (\d+) (\w+) \d\t(.+)$/.exec(line) ?? [];
    const [, closed] = /^warning: could not open directory '(.*)\/': /.exec(line) ?? [];
    if (change) status.candidates.set(change.path, { inHead: change.before, mode: change.after?.mode });
    else if (ref === 'HEAD') status.head = commit;
    else if (ref) status.refs[ref] = commit;
    else if (indexed && mode === SUBMODULE_MODE) status.nested.push(unquotePath(indexed));
    // A file that git was told not to look at, and that is not listed as changed, has the same entry in HEAD.
    else if (indexed) addCandidate(unquotePath(indexed), { mode, id }, /^s/i.test(line));
    else if (line.startsWith('? ')) {
      const path = unquotePath(line.slice(2));
      if (path.endsWith('/')) status.nested.push(path.slice(0, -1));
      addCandidate(path.replace(/\/$/, ''));
    } else if (closed) {
      // Git takes the tracked files in such a folder for deleted.
      if ([...status.candidates.keys()].some((path) => path.startsWith(`${closed}/`))) status.complete = false;
      addCandidate(closed);
    } else if (line.startsWith('worktree ')) status.worktrees.push(line.slice('worktree '.length));
    else if (line.startsWith('ref: ')) status.branch = line.slice('ref: '.length) || null;
    else if (!/^([\da-f]*$|warning: |hint: )/.test(line)) status.complete = false;
  }
  return status;
}
