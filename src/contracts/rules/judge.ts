import type { Rule } from '../contract.js';
import type { ToolCall } from '../gate/hook-events.js';
import { writesToApi } from './api-writes.js';
import { destroys, dropsData } from './destructive.js';
import { installs } from './installs.js';
import { isMcpRead } from './mcp.js';
import { readingOf, type ShellCall } from './reading.js';
import { among } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { UNKNOWN, WORKSPACE } from './shell/values.js';
import { inWorkspace, workspaceWrites } from './writes.js';

export interface Breach {
  rule: Rule;
  /** A clause for the agent. It may quote from the call. */
  reason: string;
}

function writes(command: ShellCommand): string | undefined {
  // After `cd /tmp/copy`, a path that is not known is most likely there too.
  const write = workspaceWrites(command).find(({ path }) => path !== UNKNOWN || inWorkspace(command.cwd, '.'));
  if (!write) return undefined;
  return write.path === UNKNOWN
    ? `${write.by} writes to a path that is only known at run time, which may be in the workspace`
    : `${write.by} writes to ${write.path.replaceAll(UNKNOWN, '*')}`;
}

const SHELL_JUDGES: Partial<Record<Rule, (command: ShellCommand) => string | undefined>> = {
  deny_destructive_bash: destroys,
  deny_install: installs,
  read_only: writes,
  deny_api_mutation: writesToApi,
};

function judgeShell(rules: Rule[], call: ShellCall): Breach | undefined {
  const [first] = rules;
  if (!first) return undefined;
  if (call.typed && rules.includes('deny_destructive_bash') && dropsData(call.command))
    return { rule: 'deny_destructive_bash', reason: 'the typed statement drops stored data' };
  const { commands, unreadable } = readingOf(call);
  if (unreadable) return { rule: first, reason: `the command cannot be judged, since ${unreadable}` };
  for (const command of commands) {
    if (command.scriptFrom.some((maker) => among('base64 base32 xxd rev', maker)))
      return { rule: first, reason: 'the command cannot be judged, since it runs a script that it decodes' };
    for (const rule of rules) {
      const reason = SHELL_JUDGES[rule]?.(command);
      if (reason) return { rule, reason };
    }
  }
  return undefined;
}

/** The first of the rules that a tool call would break. */
export function judge(rules: Rule[], call: ToolCall): Breach | undefined {
  const { cwd = WORKSPACE } = call;
  if (call.kind === 'shell') {
    const judged = [...new Set(rules)].filter((rule) => rule in SHELL_JUDGES);
    return judgeShell(judged, call);
  }
  if (call.kind === 'mcp' && rules.includes('deny_mcp_mutation') && !isMcpRead(call.tool))
    return { rule: 'deny_mcp_mutation', reason: `the MCP tool ${call.tool} is not known to be a read` };
  if (call.kind !== 'edit' || !rules.includes('read_only')) return undefined;
  // An edit that names no file is taken to be in the workspace.
  const path = call.paths.length === 0 ? 'the workspace' : call.paths.find((one) => inWorkspace(cwd, one));
  return path === undefined ? undefined : { rule: 'read_only', reason: `${call.tool} writes to ${path}` };
}
