import { locate, WORKSPACE } from '../rules/shell/values.js';

type Call =
  /** `typed` says that the text goes to a program that is already running, which may not be a shell. */
  | { kind: 'shell'; command: string; typed?: boolean }
  /** `paths` are as the tool was given them, and may be relative to `cwd`. */
  | { kind: 'edit'; tool: string; paths: string[]; deletes?: boolean }
  | { kind: 'mcp'; tool: string }
  | { kind: 'other'; tool: string };
export type ToolCall = Call & { cwd?: string };

/** A hook event from Claude Code, Codex or Warp, in one form. */
export type HookEvent =
  | { is: 'session_start' | 'prompt' | 'other' }
  /** `waiting` says that work which the agent started in the background is still running. */
  | { is: 'stop'; waiting: boolean }
  /** `id` names the call, which Warp's own agent can announce in two events. */
  | { is: 'before_tool'; call: ToolCall; id: string }
  /** `succeeded` is undefined where the harness does not say. */
  | { is: 'after_shell'; command: string; succeeded: boolean | undefined; output: string };

type Fields = Record<string, unknown>;

const SHELL_TOOLS = /^(bash|shell|monitor|exec_command|run_shell_command|run_terminal_cmd)$/i;
const EDIT_TOOLS =
  /^(multiedit|notebookedit|apply_patch|str_?replace|(delete|create|write|edit)(_files?)?|apply_file_diffs?)$/i;
const ENDED_TASK = /^(completed|failed|killed|stopped|cancelled)$/;

const text = (value: unknown): string => (typeof value === 'string' ? value : '');
const fields = (value: unknown): Fields => (typeof value === 'object' && value !== null ? (value as Fields) : {});
const list = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fields) : []);

/** A command may come as a script, or as a program with its arguments. */
function commandOf({ command, cmd }: Fields): string {
  const given = command ?? cmd;
  if (!Array.isArray(given)) return text(given);
  return given.map((word) => `'${text(word).replaceAll("'", `'\\''`)}'`).join(' ');
}

/** The files that a patch in Codex's format touches. */
export function patchedFiles(patch: string): { paths: string[]; deletes: boolean } {
  const headers = [...patch.matchAll(/^[ \t]{0,64}\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/gm)];
  return {
    paths: headers.map(([, , path = '']) => path.trim()),
    deletes: headers.some(([, action]) => action === 'Delete File' || action === 'Move to'),
  };
}

function toolCall(tool: string, input: Fields): ToolCall {
  const mcpTool = /^(?:mcp__.+?__|MCP:)(.+)$/s.exec(tool)?.[1];
  if (mcpTool) return { kind: 'mcp', tool: mcpTool };
  if (SHELL_TOOLS.test(tool)) return { kind: 'shell', command: commandOf(input) };
  // Control characters such as Enter and Ctrl-C end a line.
  if (tool === 'ShellWrite')
    return { kind: 'shell', command: text(input.input).replace(/(?!\t)\p{Cc}/gu, '\n'), typed: true };
  if (!EDIT_TOOLS.test(tool)) return { kind: 'other', tool };
  const patched = patchedFiles(text(input.command ?? input.patch ?? input.input));
  // Warp's own agent edits several files in one call.
  const edits = list(input.edits);
  const edited = edits.flatMap(({ file_path, move_to }) => [file_path, move_to]);
  const removes = edits.some(({ kind, move_to }) => kind === 'delete' || text(move_to) !== '');
  return {
    kind: 'edit',
    tool,
    paths: [input.file_path, input.notebook_path, input.path, ...patched.paths, ...edited].map(text).filter(Boolean),
    deletes: patched.deletes || removes || /^delete/i.test(tool) || input.edit_mode === 'delete',
  };
}

function sessionEvent(name: string, event: Fields): HookEvent {
  // Codex writes a session's title in a side thread that has no transcript. Its events are not the agent's.
  if ('permission_mode' in event && event.transcript_path === null) return { is: 'other' };
  if (name === 'sessionstart') return { is: 'session_start' };
  if (name === 'userpromptsubmit') return { is: 'prompt' };
  // Warp's own agent also fires a stop for a turn that was interrupted or broke down, which it did not choose to end.
  if (name !== 'stop' || event.status === 'aborted' || event.status === 'error') return { is: 'other' };
  return { is: 'stop', waiting: list(event.background_tasks).some(({ status }) => !ENDED_TASK.test(text(status))) };
}

/** Throws if the text is not JSON. */
export function readHookEvent(json: string): HookEvent {
  const event = fields(JSON.parse(json));
  const name = text(event.hook_event_name).toLowerCase();
  const input = fields(event.tool_input);
  const cwd = text(event.cwd) || undefined;
  const workdir = text(input.workdir ?? input.working_directory);
  const before = (call: ToolCall): HookEvent => ({
    is: 'before_tool',
    id: text(event.tool_use_id),
    call: { ...call, cwd: workdir ? locate(cwd ?? WORKSPACE, workdir) : cwd },
  });

  if (name === 'pretooluse') return before(toolCall(text(event.tool_name), input));
  if (name === 'beforeshellexecution') return before({ kind: 'shell', command: text(event.command) });
  if (name === 'beforemcpexecution') return before({ kind: 'mcp', tool: text(event.tool_name) });
  if (name !== 'posttooluse' && name !== 'posttoolusefailure') return sessionEvent(name, event);

  // Claude Code answers with an object only for exit 0. Codex gives the output alone, whatever the status.
  const response = event.tool_response;
  const { stdout, interrupted } = fields(response);
  const ran = typeof stdout === 'string' && interrupted !== true && input.run_in_background !== true;
  const failed = name === 'posttoolusefailure' || text(response).startsWith('Error: Exit code');
  const succeeded = ran || failed ? !failed : undefined;
  return { is: 'after_shell', command: commandOf(input), succeeded, output: text(stdout ?? response) };
}
