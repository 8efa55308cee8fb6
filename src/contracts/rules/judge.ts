import type { Rule } from '../contract.js';
import type { ToolCall } from '../gate/hook-events.js';
import { type CommandRule, isAllowed, judgesCommands } from './allow-commands.js';
import { writesToApi } from './api-writes.js';
import { destroys } from './destructive.js';
import { pushes, readGit } from './git.js';
import type { HardRule } from './hard-rules.js';
import { installs } from './installs.js';
import { isMcpRead } from './mcp.js';
import { scriptOf, type ShellCall } from './shell-call.js';
import { among } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { inWorkspace, shown, UNKNOWN, WORKSPACE } from './shell/values.js';
import { dropsData } from './statements.js';
import { workspaceWrites } from './writes.js';

interface Violation {
  rule: Rule;
  /** Completes the sentence "This was not run: …" for the agent. It may quote from the call. */
  reason: string;
}

function writesToWorkspace(command: ShellCommand): string | undefined {
  // After `cd /tmp/copy`, a path that is not known is most likely there too.
  const write = workspaceWrites(command).find(({ path }) => path !== UNKNOWN || inWorkspace(command.cwd, '.'));
  if (!write) return undefined;
  return write.path === UNKNOWN
    ? `${write.by} writes to a path that is only known at run time, which may be in the workspace`
    : `${write.by} writes to ${shown(write.path)}`;
}

/** A run that may change nothing has nothing to push, from the workspace or from a copy of it. */
function breaksReadOnly(command: ShellCommand): string | undefined {
  const git = readGit(command);
  return git && pushes(git) ? `git ${git.verb} changes a remote repository` : writesToWorkspace(command);
}

/** Asked about each command that breaks a rule. True lets it through. */
type Excuse = (command: ShellCommand) => boolean;

/** A pattern matches a command's words, so its redirections are judged all the same. */
const redirectionsOf = (command: ShellCommand): ShellCommand => ({
  ...command,
  program: '',
  args: [],
  ownArgs: [],
  scriptFrom: [],
});

const SHELL_RULES: Record<CommandRule, (command: ShellCommand) => string | undefined> = {
  deny_destructive_bash: destroys,
  deny_install: installs,
  read_only: breaksReadOnly,
  deny_api_mutation: writesToApi,
};

function judgeShell(allRules: Rule[], call: ShellCall, excuse?: Excuse): Violation | undefined {
  const rules = [...new Set(allRules)].filter(judgesCommands);
  // A command that cannot be judged is blocked in the name of the first rule.
  const [first] = rules;
  if (!first) return undefined;
  if (call.typed && rules.includes('deny_destructive_bash') && dropsData(call.command))
    return { rule: 'deny_destructive_bash', reason: 'the typed statement drops stored data' };
  const { commands, unreadable } = scriptOf(call);
  if (unreadable) return { rule: first, reason: `the command cannot be judged, since ${unreadable}` };
  for (const command of commands) {
    if (command.scriptFrom.some((source) => among('base64 base32 xxd rev', source)))
      return { rule: first, reason: 'the command cannot be judged, since it runs a script that it decodes' };
    for (const rule of rules) {
      let reason = SHELL_RULES[rule](command);
      if (reason && excuse?.(command)) reason = SHELL_RULES[rule](redirectionsOf(command));
      if (reason) return { rule, reason };
    }
  }
  return undefined;
}

/** Returns the first violation that a tool call would commit, if any. */
export function judge(rules: Rule[], call: ToolCall, excuse?: Excuse): Violation | undefined {
  const { cwd = WORKSPACE } = call;
  if (call.kind === 'shell') return judgeShell(rules, call, excuse);
  if (call.kind === 'mcp' && rules.includes('deny_mcp_mutation') && !isMcpRead(call.tool))
    return { rule: 'deny_mcp_mutation', reason: `the MCP tool ${call.tool} is not known to be a read` };
  if (call.kind !== 'edit' || !rules.includes('read_only')) return undefined;
  // An edit that names no file is taken to be in the workspace.
  const path = call.paths.length === 0 ? 'the workspace' : call.paths.find((one) => inWorkspace(cwd, one));
  return path === undefined ? undefined : { rule: 'read_only', reason: `${call.tool} writes to ${path}` };
}

interface Judgement {
  /** The first constraint that the call would break, and why. */
  broken?: HardRule & Violation;
  /** True if the call may run only because a pattern of `allow_commands` matched. */
  allowedByPattern: boolean;
}

/** Judges a call by each constraint in turn, since a constraint's `allow_commands` lifts no other constraint. */
export function judgeConstraints(hard: HardRule[], call: ToolCall): Judgement {
  let allowedByPattern = false;
  for (const { constraint, rule } of hard) {
    const violation = judge([rule], call, (command) => {
      const allowed = isAllowed(constraint.allow_commands ?? [], command);
      allowedByPattern ||= allowed;
      return allowed;
    });
    if (violation) return { broken: { constraint, ...violation }, allowedByPattern: false };
  }
  return { allowedByPattern };
}
