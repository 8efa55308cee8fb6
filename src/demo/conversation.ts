import { fileURLToPath } from 'node:url';
import { quoted } from './agent/shell.js';
import type { Step, StepResult } from './agent/steps.js';
import { SESSION_FOLDER } from './images.js';
import type { StandInWarp } from './stand-in-warp.js';

/** The script of an agent that a `Conversation` directs. It needs Node and bash in the task image. */
export function turnTaking({ inContainer }: { inContainer: boolean }): string {
  const { host, sidecar } = SESSION_FOLDER;
  return `take_turns ${quoted(inContainer ? `/agent/${sidecar}/session.js` : fileURLToPath(new URL('session.js', host)))}`;
}

/** The command with which Claude Code and Codex hand their work over. */
export function finishTask(status: 'success' | 'failure', summary: string): string {
  return `"$OZ_CLI" harness-support finish-task --status ${status} --summary ${quoted(summary)}`;
}

/** Directs one stand-in agent in place of the model and the user. Each step resolves to the agent's result. */
export class Conversation {
  #resultsRead = 0;

  constructor(
    private readonly warp: StandInWarp,
    readonly runId: string,
  ) {}

  /** The agent's next result. The first is its briefing. A later one may answer a follow-up that the runtime sent. */
  async next(): Promise<StepResult> {
    return JSON.parse((await this.warp.until('result', this.runId, ++this.#resultsRead)).body) as StepResult;
  }

  take(step: Step): Promise<StepResult> {
    this.warp.direct(this.runId, step);
    return this.next();
  }

  shell(command: string): Promise<StepResult> {
    return this.take({ is: 'shell', command });
  }

  stop(summary?: string): Promise<StepResult> {
    return this.take({ is: 'stop', summary });
  }
}
