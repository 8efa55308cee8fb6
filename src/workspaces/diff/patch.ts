import { pathWithin, quotePath } from '../paths.js';
import { type Diff, DIFF_OMISSIONS, type FileDiff } from './diff.js';

export const MAX_LISTED_OMISSIONS = 200;

function formatFile({ path, oldPath = path, before, after, body, binary, masked }: FileDiff, root: string): string {
  const [from = '', to = ''] = [oldPath, path].map((one) => pathWithin(root, one));
  const [a, b] = [quotePath(`a/${from}`), quotePath(`b/${to}`)];
  const lines = [`diff --git ${a} ${b}`];
  if (!before) lines.push(`new file mode ${after?.mode}`);
  else if (!after) lines.push(`deleted file mode ${before.mode}`);
  else if (before.mode !== after.mode) lines.push(`old mode ${before.mode}`, `new mode ${after.mode}`);
  if (from !== to) lines.push(`rename from ${quotePath(from)}`, `rename to ${quotePath(to)}`);

  const none = '0'.repeat((before ?? after)?.id.length ?? 0);
  const mode = before?.mode === after?.mode ? ` ${after?.mode}` : '';
  if (before?.id !== after?.id && !masked) lines.push(`index ${before?.id ?? none}..${after?.id ?? none}${mode}`);
  // A tab ends a name that has a space in it.
  const label = (name: string): string => (name.includes(' ') ? `${name}\t` : name);
  if (body && !binary) lines.push(`--- ${before ? label(a) : '/dev/null'}`, `+++ ${after ? label(b) : '/dev/null'}`);
  return `${lines.join('\n')}\n${body}`;
}

/** The part of a diff that lies in one folder. */
export function diffWithin(diff: Diff, folder: string): Diff {
  const isInside = ({ path }: { path: string }): boolean => path === folder || pathWithin(folder, path) !== undefined;
  return {
    folder,
    repositories: diff.repositories.filter(isInside),
    files: diff.files.filter((file) => isInside(file) && isInside({ path: file.oldPath ?? file.path })),
    omissions: diff.omissions.filter((omission) => omission.path === '.' || isInside(omission)),
  };
}

/**
 * A patch for `git apply`, which skips the comments at its start. Its paths are relative to the folder that the agent
 * started in, or to one worktree, if all changes lie there, and otherwise to the workspace.
 */
export function formatPatch({ folder, repositories, files, omissions }: Diff): Buffer {
  if (files.length === 0 && omissions.length === 0) return Buffer.alloc(0);
  const worktrees = repositories.filter(({ isWorktree }) => isWorktree && files.length > 0).map(({ path }) => path);
  const root =
    [...worktrees, folder].find((one) => files.every(({ path }) => pathWithin(one, path) !== undefined)) ?? '.';
  const unlisted = omissions.length - MAX_LISTED_OMISSIONS;
  const comments = [
    `Apply this with "git apply", in a copy of ${quotePath(root === '.' ? '/workspace' : `/workspace/${root}`)}.`,
    ...repositories.flatMap(({ path, base }) => (base ? `The repository ${quotePath(path)} began at ${base}.` : [])),
    ...files.flatMap(({ path, masked }) => (masked ? `A secret in ${quotePath(path)} is written as ***.` : [])),
    ...omissions
      .slice(0, MAX_LISTED_OMISSIONS)
      .map(({ path, why }) => `${quotePath(path)} is left out, because ${DIFF_OMISSIONS[why]}.`),
    ...(unlisted > 0 ? [`${unlisted} more changes are left out.`] : []),
  ];
  const parts = [...comments.map((comment) => `# ${comment}\n`), ...files.map((file) => formatFile(file, root))];
  return Buffer.from(parts.join(''), 'latin1');
}
