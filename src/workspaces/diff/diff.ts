import type { Blob } from '../git-status.js';

export const FILE_STATUSES = ['added', 'modified', 'deleted', 'renamed'] as const;

/** Why a diff leaves something out. Each completes the sentence "It is left out, because …". */
export const DIFF_OMISSIONS = {
  too_large: 'it is over a quarter of diff_limit',
  over_limit: 'the diff has reached diff_limit',
  secret: 'it is binary and holds a secret',
  unreadable: 'it could not be read',
  no_original: 'it is outside any repository, so its earlier content is not known',
  other_branch: 'it is a branch, a stash or a commit that is not checked out',
  submodule: 'it is the commit that a submodule is at',
  filtered: 'git stores it through a filter such as LFS, so the patch has only what that gives',
} as const;
export type DiffOmission = keyof typeof DIFF_OMISSIONS;

/** Paths and hunks are bytes, held as Latin-1 text. Paths are relative to the workspace. */
export interface FileDiff {
  path: string;
  /** Where a renamed file was. */
  oldPath?: string;
  /** Undefined for a new file. */
  before?: Blob;
  /** Undefined for a deleted file. */
  after?: Blob;
  /** A unified diff from its first `@@` on, or a binary patch. It is empty if only the name or the mode changed. */
  body: string;
  binary: boolean;
  /** A secret in it has been replaced. */
  masked?: boolean;
}

/** An execution's changes. It is stored as JSON. */
export interface Diff {
  /** The folder that the agent started in. */
  folder: string;
  repositories: { path: string; base: string | null; head: string | null; isWorktree?: boolean }[];
  files: FileDiff[];
  omissions: { path: string; why: DiffOmission }[];
}

/** True if the diff alone brings all of the work back. */
export function isWhole({ files, omissions }: Diff): boolean {
  return omissions.length === 0 && !files.some(({ masked }) => masked);
}
