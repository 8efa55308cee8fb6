export const FILE_STATUSES = ['added', 'modified', 'deleted', 'renamed'] as const;

/** Why a diff leaves something out. Each completes the sentence "It is left out, because …". */
export const DIFF_OMISSIONS = {
  too_large: 'it is over a quarter of diff_limit',
  over_limit: 'the diff has reached diff_limit',
  secret: 'it is binary and holds a secret',
  unreadable: 'it could not be read',
  no_original: 'it is outside any repository, so its earlier content is not known',
  other_branch: 'it is a branch or a stash that is not checked out',
} as const;
export type DiffOmission = keyof typeof DIFF_OMISSIONS;
