import type { ToolCall } from '../gate/hook-events.js';
import { type GitCall, gitDiscards, readGit } from './git.js';
import { type Matcher, withFlag, withOperand } from './matchers.js';
import { scriptOf } from './shell-call.js';
import { among, byName } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { inWorkspace, WORKSPACE } from './shell/values.js';
import { workspaceWrites } from './writes.js';

/** The verbs of git that neither replace nor remove a file in a working tree. Any other may, an alias included. */
const KEEPS_FILES = `status log diff show blame annotate grep shortlog describe whatchanged range-diff cherry reflog help version var
  add stage commit fetch push branch tag remote config notes init clone archive bundle format-patch gc prune repack fsck
  maintenance count-objects ls-files ls-tree ls-remote cat-file rev-parse rev-list name-rev merge-base merge-tree show-ref
  show-branch for-each-ref symbolic-ref update-ref update-index pack-refs hash-object write-tree commit-tree diff-tree
  diff-index diff-files check-ignore check-attr check-ref-format verify-commit verify-tag credential`;

const onlyMakesBranch: Matcher = (options) => options.has('-b -c') && !options.has('-f --force --discard-changes');

/** The forms in which other verbs keep every file. */
const FORMS_KEEPING_FILES = byName<Matcher>({
  'checkout switch': onlyMakesBranch,
  'stash sparse-checkout': withOperand('list show'),
  worktree: withOperand('list add lock unlock prune'),
  submodule: (options) => options.operands.length === 0 || withOperand('status summary')(options),
  bisect: withOperand('log view visualize'),
  lfs: withOperand('ls-files status env version fetch push'),
  'clean rm': withFlag('-n --dry-run'),
  apply: (options) => options.has('--check --stat --numstat --summary') && !options.has('--apply'),
});

function gitRisk(git: GitCall): string | undefined {
  const { verb, options, cwd } = git;
  if (verb === '' || among(KEEPS_FILES, verb) || FORMS_KEEPING_FILES.get(verb)?.(options)) return undefined;
  // A repository anywhere can have a worktree in the workspace, and can name it by the end of its path alone.
  const paths = ['.', ...options.operands, ...options.values('--prefix --directory')];
  if (verb !== 'worktree' && !paths.some((path) => inWorkspace(cwd, path))) return undefined;
  // A word that is not the name of a verb could be a secret.
  const name = /^[a-z-]{1,20}$/.test(verb) ? `git ${verb}` : 'git';
  return gitDiscards(git) ?? `${name} changes files`;
}

function commandRisk(command: ShellCommand): string | undefined {
  const git = command.remote ? undefined : readGit(command);
  const risk = git && gitRisk(git);
  if (risk) return risk;
  const write = workspaceWrites(command).find(({ effect }) => effect !== 'other');
  return write && `${write.by} ${write.effect === 'deletes' ? 'deletes' : 'may overwrite'} files`;
}

/** Returns the reason if a tool call could lose files of the workspace. The reason quotes none of its arguments. */
export function riskOf(call: ToolCall): string | undefined {
  const { cwd = WORKSPACE } = call;
  if (call.kind === 'edit') {
    const inside = call.paths.length === 0 || call.paths.some((path) => inWorkspace(cwd, path));
    return call.deletes && inside ? 'an edit deletes a file' : undefined;
  }
  if (call.kind !== 'shell') return undefined;
  const { commands, unreadable } = scriptOf(call);
  for (const command of commands) {
    const risk = commandRisk(command);
    if (risk) return risk;
  }
  return unreadable && 'a command cannot be read';
}
