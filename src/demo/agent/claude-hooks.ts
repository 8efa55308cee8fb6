import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Exit, runShell } from './shell.js';
import type { HookProtocol, StepResult, StopStep } from './steps.js';

const MANAGED_SETTINGS = '/etc/claude-code/managed-settings.d';

interface Settings {
  hooks?: Record<string, { matcher?: string; hooks: { command: string; timeout?: number }[] }[]>;
}

const refusalIn = (exits: Exit[]): string | undefined => exits.find(({ status }) => status === 2)?.stderr;

/** Fires the managed hooks as Claude Code does. Exit 2 refuses, with the reason on standard error. */
export class ClaudeHooks implements HookProtocol {
  readonly #settings = (existsSync(MANAGED_SETTINGS) ? readdirSync(MANAGED_SETTINGS) : [])
    .filter((name) => name.endsWith('.json'))
    .map((name) => JSON.parse(readFileSync(join(MANAGED_SETTINGS, name), 'utf8')) as Settings);

  async sessionStart(): Promise<string> {
    return (await this.#fire('SessionStart', {})).map(({ stdout }) => stdout).join('');
  }

  async prompt(prompt: string): Promise<void> {
    await this.#fire('UserPromptSubmit', { prompt });
  }

  async beforeTool(tool_name: string, tool_input: object): Promise<string | undefined> {
    return refusalIn(await this.#fire('PreToolUse', { tool_name, tool_input }));
  }

  beforeShell(command: string): Promise<string | undefined> {
    return this.beforeTool('Bash', { command });
  }

  async afterShell(command: string, { status, output }: StepResult): Promise<void> {
    const call = { tool_name: 'Bash', tool_input: { command } };
    if (status !== 0) await this.#fire('PostToolUseFailure', { ...call, error: output });
    const response = status === 0 ? { stdout: output, stderr: '', interrupted: false } : `Error: Exit code ${status}`;
    await this.#fire('PostToolUse', { ...call, tool_response: response });
  }

  async stop({ summary, background = [] }: StopStep, continuations: number): Promise<string | undefined> {
    const background_tasks = background.map((command, id) => ({
      id: `b${id}`,
      type: 'shell',
      status: 'running',
      command,
    }));
    const fields = { stop_hook_active: continuations > 0, last_assistant_message: summary, background_tasks };
    return refusalIn(await this.#fire('Stop', fields));
  }

  /** Claude Code fires no hook when it is interrupted. */
  interrupt(): Promise<void> {
    return Promise.resolve();
  }

  #fire(name: string, fields: { tool_name?: string } & Record<string, unknown>): Promise<Exit[]> {
    const common = { cwd: process.cwd(), transcript_path: '/tmp/transcript', permission_mode: 'bypassPermissions' };
    const event = JSON.stringify({ hook_event_name: name, ...common, ...fields });
    const hooks = this.#settings
      .flatMap((settings) => settings.hooks?.[name] ?? [])
      .filter(({ matcher }) => !matcher || matcher === fields.tool_name)
      .flatMap((group) => group.hooks);
    return Promise.all(
      hooks.map(({ command, timeout = 600 }) => runShell(command, event, { timeout: timeout * 1000 })),
    );
  }
}
