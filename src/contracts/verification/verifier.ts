import type { KeyedLock } from '../../async/keyed-lock.js';
import { LaunchError, NoCapacity } from '../../engine/errors.js';
import { SandboxInterrupted } from '../../runs/sandboxes/command.js';
import { WorkspaceGone } from '../../runs/sandboxes/workspaces.js';
import type { Verdict } from '../../runs/store/execution.js';
import { Conflict } from '../conflict.js';
import type { ExecutionContract } from '../execution-contracts.js';
import type { GateStore } from '../gate/gate-store.js';
import type { Handoff } from '../gate/machine/state.js';
import { isWaived } from '../gate/machine/verdict.js';
import type { ContractStores } from '../stores.js';
import type { Changes } from '../workspace/changes.js';
import { type Evidence, grade } from './grader.js';
import type { Findings, Inspection, Inspector } from './inspector.js';
import type { Verdicts } from './verdicts.js';
import type { Trigger, Verification } from './verifications.js';

export interface VerifyRequest {
  trigger: Trigger;
  /** A handoff to grade instead of the turn's own. */
  handoff?: Handoff;
  handoffDue?: boolean;
  by?: string;
  /** If the sandbox stops during the checks, they count as not run. Otherwise that is an error to retry. */
  lastTry?: boolean;
}

export interface Verified {
  verdict: Verdict;
  /** Undefined if a waiver still held, and nothing was checked. */
  verification?: Verification;
}

interface Dependencies extends Pick<ContractStores, 'db' | 'runs' | 'executionContracts' | 'documents'> {
  gateStore: GateStore;
  verdicts: Verdicts;
  inspector: Inspector;
  changes: Changes;
  /** An execution has one verification at a time, since checks share its workspace. */
  verifying: KeyedLock<number>;
}

/** Gathers evidence, grades it and records the result. */
export class Verifier {
  constructor(private readonly deps: Dependencies) {}

  isVerifying(key: number): boolean {
    return this.deps.verifying.isHeld(key);
  }

  verify(key: number, request: VerifyRequest): Promise<Verified> {
    return this.deps.verifying.run(key, () => this.#verify(key, request));
  }

  async #verify(key: number, given: VerifyRequest): Promise<Verified> {
    const { changes, db, executionContracts, gateStore, inspector, runs, verdicts } = this.deps;
    const subject = executionContracts.get(key);
    const { trigger, by = null } = given;
    const { execution, gate, contract } = subject;
    const isMidTurn = trigger === 'request' && execution.state === 'running' && !gate.turnEnded && !gate.handoff;
    const request = isMidTurn ? { ...given, handoffDue: false } : given;
    if (trigger !== 'exit' && trigger !== 'request' && execution.state !== 'running') {
      throw new SandboxInterrupted('The agent has exited.');
    }
    const passes = (findings: Findings): boolean =>
      grade(contract, this.#evidence(subject, request, findings)).result === 'passed';
    const inspection = await runs.workspaces
      .enter(key, (place) => inspector.inspect(subject, place, { trigger, isMidTurn, passes }))
      .catch((error: unknown) => this.#withoutWorkspace(subject, request, error));

    // A waiver may have come while the checks ran, so the state is read again. After the exit, the work cannot change.
    const current = executionContracts.get(key);
    const waived =
      isWaived(current.gate, inspection.before) || (current.settled && current.execution.verdict === 'waived');
    if (waived && trigger !== 'request') {
      gateStore.apply(key, { type: 'waiver_held', trigger });
      return { verdict: 'waived' };
    }

    const evidence = this.#evidence(current, request, inspection);
    const graded = grade(contract, evidence);
    const { before, after, keptChanging } = inspection;
    const verified = verdicts.record(
      {
        key,
        kind: 'verification',
        trigger,
        by,
        reason: null,
        ...graded,
        result: keptChanging && graded.result === 'passed' ? 'pending' : graded.result,
        evidence,
        contract_digest: current.digest,
        fingerprint: after,
        steady: after !== null && after === before,
        turn: gate.turn,
        based_on: inspection.reused?.id ?? null,
      },
      waived,
    );
    await db.durable();
    changes.noteVerified(key, after);
    return verified;
  }

  #evidence(
    { execution, gate }: ExecutionContract,
    request: VerifyRequest,
    { checks, rules, delivery, worktrees }: Findings,
  ): Evidence {
    return {
      checks,
      handoff: request.handoff ?? gate.handoff ?? null,
      handoff_due: request.handoffDue ?? true,
      child: execution.parent_run_id !== null,
      documents: this.deps.documents.links(execution.run_id),
      rules,
      delivery,
      worktrees,
      outcome: execution.outcome,
      cost_usd: gate.costUsd ?? null,
    };
  }

  /** Rethrows an error that a retry may get past. Otherwise every check counts as not run. */
  async #withoutWorkspace(
    subject: ExecutionContract,
    { trigger, lastTry }: VerifyRequest,
    error: unknown,
  ): Promise<Inspection> {
    const { capacityWaiters, engineHealth } = this.deps.runs;
    if (trigger === 'exit' && error instanceof NoCapacity && capacityWaiters.canWait(subject.execution, error))
      throw error;
    const isFinal = error instanceof LaunchError || (lastTry === true && error instanceof SandboxInterrupted);
    if (!(error instanceof WorkspaceGone) && !(isFinal && (await engineHealth.answers()))) throw error;
    const cause = error instanceof SandboxInterrupted ? 'The sandbox stopped during the checks.' : error.message;
    if (trigger === 'request') throw new Conflict(`The run cannot be checked. ${cause}`);
    if (!(error instanceof WorkspaceGone)) this.deps.changes.noteUnreachable(subject.execution);
    return this.deps.inspector.withoutWorkspace(subject, cause);
  }
}
