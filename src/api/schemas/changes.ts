import { type Static, Type } from 'typebox';
import { DIFF_OMISSIONS, type DiffOmission, FILE_STATUSES } from '../../workspaces/diff/diff.js';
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
