import { type Static, Type } from 'typebox';
import { DIFF_OMISSIONS, type DiffOmission, FILE_STATUSES, type FileDiff } from '../../workspaces/diff/diff.js';
import { MAX_LISTED_OMISSIONS } from '../../workspaces/diff/patch.js';
import type { StoredDiff } from '../../workspaces/diff/store.js';
import { readable } from '../../workspaces/paths.js';
import { Described, Nullable, OneOf, Time } from './builders.js';

const Path = Type.String({ description: 'Relative to /workspace.' });

export const Changes = Described("An execution's changes by file, with secrets masked.", {
  taken_at: Time,
  final: Type.Boolean({ description: 'False while the agent can still change them.' }),
  repositories: Type.Array(
    Type.Object({
      path: Path,
      base: Nullable(Type.String(), 'The commit that the run began from. Null if the run made the repository.'),
      head: Nullable(Type.String()),
    }),
  ),
  files: Type.Array(
    Type.Object({
      path: Path,
      old_path: Nullable(Type.String(), 'Where a renamed file was.'),
      status: OneOf(FILE_STATUSES),
      old_mode: Nullable(Type.String(), 'As git writes it, such as `100644`.'),
      new_mode: Nullable(Type.String()),
      binary: Type.Boolean(),
      additions: Type.Integer(),
      deletions: Type.Integer(),
      hunks: Type.String({ description: 'A unified diff, from its first `@@` on. Empty for a binary file.' }),
    }),
  ),
  omitted: Type.Integer({ description: 'How many changes are left out.' }),
  omissions: Type.Array(
    Type.Object({
      path: Path,
      why: OneOf(Object.keys(DIFF_OMISSIONS) as DiffOmission[]),
      message: Type.String({ description: 'Completes "It is left out, because …".' }),
    }),
    { description: 'The first 200 of them.' },
  ),
  checkpoint: Nullable(Type.Integer(), 'The last checkpoint, which is taken if anything is left out.'),
});
export type Changes = Static<typeof Changes>;

function fileView({ path, oldPath, before, after, body, binary }: FileDiff): Changes['files'][number] {
  const hunks = binary ? '' : Buffer.from(body, 'latin1').toString();
  const count = (sign: string): number => hunks.split(`\n${sign}`).length - 1;
  let status: Changes['files'][number]['status'] = oldPath ? 'renamed' : 'modified';
  if (!before || !after) status = after ? 'added' : 'deleted';
  return {
    path: readable(path),
    old_path: oldPath ? readable(oldPath) : null,
    status,
    old_mode: before?.mode ?? null,
    new_mode: after?.mode ?? null,
    binary,
    additions: count('+'),
    deletions: count('-'),
    hunks,
  };
}

export function changesView({ diff, takenAt }: StoredDiff): Omit<Changes, 'final' | 'checkpoint'> {
  return {
    taken_at: new Date(takenAt).toISOString(),
    repositories: diff.repositories.map((repository) => ({ ...repository, path: readable(repository.path) })),
    files: diff.files.map(fileView),
    omitted: diff.omissions.length,
    omissions: diff.omissions
      .slice(0, MAX_LISTED_OMISSIONS)
      .map(({ path, why }) => ({ path: readable(path), why, message: DIFF_OMISSIONS[why] })),
  };
}
