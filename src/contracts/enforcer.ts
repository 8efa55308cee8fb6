import type { Launch } from '../runs/lifecycle/hooks.js';
import type { NoView, WorkspaceView } from '../workspaces/view.js';
import type { ExecutionContract } from './execution-contracts.js';
import type { HookEvent, ToolCall } from './gate/hook-events.js';
import type { RuleFinding } from './verification/grader.js';

export interface FirstHook {
  event: HookEvent;
  /** The id of the hook's process in the sandbox. */
  processId: string;
}

/** Acts on a contract's constraints. Each method is optional, and enforcers are asked in order. */
export interface Enforcer {
  /** The sandbox is still empty, and may yet be discarded for another. */
  beforeLaunch?(subject: ExecutionContract, sandbox: string, launch: Launch): Promise<void>;
  /** Adds to the variables that checks run with. */
  beforeChecks?(subject: ExecutionContract, sandbox: string, env: Map<string, string>): Promise<void>;
  /** A hook has fired for the first time. Concurrent hooks may each call this. */
  onFirstHook?(subject: ExecutionContract, hook: FirstHook): Promise<void>;
  /** Returns the reason to block a tool call, if there is one. Later enforcers do not see a blocked call. */
  beforeTool?(subject: ExecutionContract, call: ToolCall): string | undefined | Promise<string | undefined>;
  /**
   * Says how each of this enforcer's rules was enforced. It is called before the checks run.
   * Findings about one rule from several enforcers are joined.
   */
  findings?(subject: ExecutionContract, view: WorkspaceView | NoView): RuleFinding[] | Promise<RuleFinding[]>;
  afterChecks?(subject: ExecutionContract): Promise<void>;
}

/** Merges findings, so that there is one for each rule of each constraint. */
export function joinFindings(findings: RuleFinding[]): RuleFinding[] {
  const joined = new Map<string, RuleFinding>();
  for (const finding of findings) {
    const id = `${finding.constraint} ${finding.rule}`;
    const { enforced_by = [], violated = false, detail = '' } = joined.get(id) ?? {};
    joined.set(id, {
      ...finding,
      enforced_by: [...new Set([...enforced_by, ...finding.enforced_by])],
      violated: violated || finding.violated,
      detail: `${detail} ${finding.detail}`.trim(),
    });
  }
  return [...joined.values()];
}
