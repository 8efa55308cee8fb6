import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runShell } from './shell.js';
import type { HookProtocol, StopStep } from './steps.js';

const MAX_TIMEOUT_SECONDS = 600;
const MAX_CONTINUATIONS = 5;
/** Hooks do not inherit these. */
const SCRUBBED = /^WARP_(API_KEY|WORKLOAD_TOKEN|METADATA_.*)$/;

interface Definition {
  command: string;
  timeout?: number;
  failClosed?: boolean;
}

interface Outcome {
  definition: Definition;
  status: number | null;
  printed: boolean;
  /** Empty unless standard output was a JSON object. Standard error is never read. */
  answer: { permission?: string; agent_message?: string; followup_message?: string; additional_context?: string };
}

function parseAnswer(stdout: string): Outcome['answer'] {
  try {
    return { ...(JSON.parse(stdout) as object) };
  } catch {
    return {};
  }
}

function denialIn({ definition, status, printed, answer }: Outcome): string | undefined {
  const denied = answer.agent_message ?? `Denied by hook ${definition.command}.`;
  if (status === 2) return denied;
  if (status !== 0 || !printed) return definition.failClosed ? `Hook ${definition.command} failed.` : undefined;
  // An answer with no `permission` field denies the call.
  return answer.permission === 'allow' ? undefined : denied;
}

/** Fires the hooks in WARP_HOOK_DIRS as Warp's built-in agent does, in Cursor's format. */
export class WarpHooks implements HookProtocol {
  readonly #sources = (process.env.WARP_HOOK_DIRS ?? '')
    .split(',')
    .filter((folder) => folder && existsSync(join(folder, 'hooks.json')))
    .map((folder) => {
      const file = JSON.parse(readFileSync(join(folder, 'hooks.json'), 'utf8')) as {
        hooks: Record<string, Definition[]>;
      };
      return { folder, hooks: file.hooks };
    });

  async sessionStart(): Promise<string> {
    return (await this.#fire('sessionStart', {})).map(({ answer }) => answer.additional_context ?? '').join('');
  }

  async prompt(prompt: string): Promise<void> {
    await this.#fire('beforeSubmitPrompt', { prompt });
  }

  beforeTool(tool_name: string, tool_input: object): Promise<string | undefined> {
    const mcpTool = /^MCP:(.+)/.exec(tool_name)?.[1];
    const mcpEvent = mcpTool && { beforeMCPExecution: { tool_name: mcpTool, tool_input: JSON.stringify(tool_input) } };
    return this.#permission({ preToolUse: { tool_name, tool_input }, ...mcpEvent });
  }

  beforeShell(command: string): Promise<string | undefined> {
    const tool_input = { command, cwd: process.cwd() };
    return this.#permission({ preToolUse: { tool_name: 'Shell', tool_input }, beforeShellExecution: { command } });
  }

  async afterShell(command: string, { output }: { output: string }): Promise<void> {
    await this.#fire('afterShellExecution', { command, output });
  }

  /** Only a follow-up message refuses a stop. Exit status 2 does not. */
  async stop(_step: StopStep, loop_count: number): Promise<string | undefined> {
    const outcomes = await this.#fire('stop', { status: 'completed', loop_count });
    const asked = outcomes.find(({ status, answer }) => status === 0 && answer.followup_message);
    return loop_count < MAX_CONTINUATIONS ? asked?.answer.followup_message : undefined;
  }

  async interrupt(): Promise<void> {
    await this.#fire('stop', { status: 'aborted', loop_count: 0 });
  }

  /** One tool call can be several events, and any hook of any of them can deny it. */
  async #permission(events: Record<string, object>): Promise<string | undefined> {
    const call = { tool_use_id: randomUUID(), cwd: process.cwd() };
    const fired = Object.entries(events).map(([name, fields]) => this.#fire(name, { ...call, ...fields }));
    return (await Promise.all(fired)).flat().map(denialIn).find(Boolean);
  }

  #fire(name: string, fields: object): Promise<Outcome[]> {
    const common = { hook_event_name: name, workspace_roots: [process.cwd()], transcript_path: null };
    const event = JSON.stringify({ ...common, ...fields });
    const env = Object.fromEntries(Object.entries(process.env).filter(([variable]) => !SCRUBBED.test(variable)));
    const run = async (definition: Definition, cwd: string): Promise<Outcome> => {
      const timeout = (definition.timeout ?? 60) * 1000;
      const { status, stdout } = await runShell(definition.command, event, { cwd, env, timeout });
      return { definition, status, printed: stdout.trim() !== '', answer: parseAnswer(stdout) };
    };
    return Promise.all(
      this.#sources.flatMap(({ folder, hooks }) =>
        (hooks[name] ?? [])
          .filter(({ timeout = 0 }) => timeout <= MAX_TIMEOUT_SECONDS)
          .map((definition) => run(definition, folder)),
      ),
    );
  }
}
