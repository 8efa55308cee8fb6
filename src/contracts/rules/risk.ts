import type { ToolCall } from '../gate/hook-events.js';
import { gitDiscards, gitWrites, readGit } from './git.js';
import { scriptOf } from './shell-call.js';
import { among } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { inWorkspace, WORKSPACE } from './shell/values.js';
import { workspaceWrites } from './writes.js';

/** The verbs of git that can replace or remove files in the working tree. */
const REPLACING_VERBS =
  'checkout restore reset switch stash rebase merge pull cherry-pick revert am apply rm clean filter-branch filter-repo';

function commandRisk(command: ShellCommand): string | undefined {
  const git = readGit(command);
  if (git && !command.remote && inWorkspace(git.cwd, '.') && gitWrites(git).length > 0) {
    const onlyMakesBranch =
      among('checkout switch', git.verb) && git.options.has('-b -c') && !git.options.has('-f --force');
    if (among(REPLACING_VERBS, git.verb) && !onlyMakesBranch)
      return gitDiscards(git) ?? `git ${git.verb} changes files`;
  }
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
