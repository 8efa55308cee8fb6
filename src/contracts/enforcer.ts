import type { Shape } from '../engine/sandboxes.js';
import type { Launch, ShapeAdditions } from '../runs/lifecycle/hooks.js';
import type { Execution } from '../runs/store/execution.js';
import type { Contract } from './contract.js';
import type { ExecutionContract } from './execution-contracts.js';
import type { HookEvent, ToolCall } from './gate/hook-events.js';
import type { RuleFinding } from './verification/grader.js';

/** An execution under its contract. */
export interface Subject {
  execution: Execution;
  agreement: ExecutionContract;
}

/** Something that acts on a contract's constraints. Each method is optional, and enforcers are asked in order. */
export interface Enforcer {
  shaping?(contract: Contract): Pick<ShapeAdditions, 'offline'> | undefined;
  sandboxCreated?(shape: Shape): Promise<void>;
  /** The sandbox is still empty, and may yet be discarded for another. */
  launching?(subject: Subject, sandbox: string, launch: Launch): Promise<void>;
  /** Adds to the variables that checks run with. */
  checking?(subject: Subject, sandbox: string, env: Map<string, string>): Promise<void>;
  /** A hook has fired for the first time. Concurrent hooks may each call this. */
  hooked?(subject: Subject, event: HookEvent): Promise<void>;
  /** Gives the reason to block a tool call, if there is one. Later enforcers do not see a blocked call. */
  beforeTool?(subject: Subject, call: ToolCall): string | undefined | Promise<string | undefined>;
  /**
   * How it enforced each rule that is its to enforce. Asked before the checks run, with a sandbox on the workspace
   * if there still is one. Findings about one rule from several enforcers are joined.
   */
  findings?(subject: Subject, sandbox: string | undefined): RuleFinding[] | Promise<RuleFinding[]>;
  /** The checks have run, and may have written to the workspace. */
  checked?(subject: Subject, sandbox: string): Promise<void>;
}

/** One finding for each rule of each constraint. */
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
