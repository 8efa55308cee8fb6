import { KeyedLock } from '../../async/keyed-lock.js';
import { LaunchError, NoCapacity } from '../../engine/errors.js';
import { SandboxInterrupted } from '../../runs/sandboxes/command.js';
import { WorkspaceGone } from '../../runs/sandboxes/workspaces.js';
import { takeFingerprint } from '../../workspaces/fingerprint.js';
import { Conflict } from '../conflict.js';
import { type Enforcer, joinFindings } from '../enforcer.js';
import type { ExecutionContract } from '../execution-contracts.js';
import type { GateStore } from '../gate/gate-store.js';
import type { GateState, Handoff, ReachedVerdict } from '../gate/machine/state.js';
import type { ContractStores } from '../stores.js';
import { notRun, runCheck } from './checks.js';
import { type CheckResult, type Evidence, grade, type RuleFinding } from './grader.js';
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
  verdict: ReachedVerdict;
  /** Undefined if a waiver still held, and nothing was checked. */
  verification?: Verification;
}

/** What was found in the workspace. Checks can write to it, so it has a fingerprint from before and after them. */
interface Inspection {
  checks: CheckResult[];
  rules: RuleFinding[];
  before: string | null;
  after: string | null;
  /** Nothing but the checks can have written to the workspace while they ran. */
  steady: boolean;
  /** The earlier verification whose checks still hold. */
  reused?: Verification;
}

interface Dependencies extends Pick<
  ContractStores,
  'db' | 'runs' | 'engine' | 'executionContracts' | 'documents' | 'verifications'
> {
  gateStore: GateStore;
  verdicts: Verdicts;
  enforcers: Enforcer[];
}

/** Gathers evidence, grades it and records the result.  */
export class Verifier {
  /** An execution has one verification at a time, since checks share its workspace. */
  readonly #lock = new KeyedLock<number>();

  constructor(private readonly deps: Dependencies) {}

  isVerifying(key: number): boolean {
    return this.#lock.isHeld(key);
  }

  verify(key: number, request: VerifyRequest): Promise<Verified> {
    return this.#lock.run(key, () => this.#verify(key, request));
  }

  async #verify(key: number, request: VerifyRequest): Promise<Verified> {
    const { db, executionContracts, gateStore, runs, verdicts } = this.deps;
    const subject = executionContracts.get(key);
    const { trigger, by = null } = request;
    if (trigger !== 'exit' && trigger !== 'request' && subject.execution.state !== 'running') {
      throw new SandboxInterrupted('The agent has exited.');
    }
    const inspection = await runs.workspaces
      .enter(key, (sandbox) => this.#inspect(subject, sandbox, trigger))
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
    const verified = verdicts.record(
      {
        key,
        kind: 'verification',
        trigger,
        by,
        reason: null,
        ...grade(current.contract, evidence),
        evidence,
        contract_digest: current.digest,
        fingerprint: inspection.after,
        steady: inspection.steady,
        turn: subject.gate.turn,
        based_on: inspection.reused?.id ?? null,
      },
      waived,
    );
    await db.durable();
    return verified;
  }

  #evidence({ execution, gate }: ExecutionContract, request: VerifyRequest, { checks, rules }: Inspection): Evidence {
    return {
      checks,
      handoff: request.handoff ?? gate.handoff ?? null,
      handoff_due: request.handoffDue ?? true,
      child: execution.parent_run_id !== null,
      documents: this.deps.documents.links(execution.run_id),
      rules,
      outcome: execution.outcome,
      cost_usd: gate.costUsd ?? null,
    };
  }

  async #inspect(subject: ExecutionContract, sandbox: string, trigger: Trigger): Promise<Inspection> {
    const { engine, enforcers, executionContracts, verifications } = this.deps;
    const { execution, contract } = subject;
    const before = await takeFingerprint(engine, sandbox);
    const unchecked = { checks: [], rules: [], before, after: before, steady: true };
    if (isWaived(executionContracts.get(execution.key).gate, before) && trigger !== 'request') return unchecked;
    const rules = await this.#findings(subject, sandbox);

    // Checks that passed on the same files are not run again. Checks that failed always are.
    const last = verifications.latestVerification(execution.key);
    const stillHolds =
      before !== null &&
      last?.fingerprint === before &&
      last.steady &&
      !last.reasons.some(({ code }) => code === 'check');
    if (stillHolds && last.evidence && trigger !== 'request')
      return { ...unchecked, checks: last.evidence.checks, rules, reused: last };

    if (contract.verifier.checks.length === 0) return { ...unchecked, rules };
    const checks = await this.#runChecks(subject, sandbox);
    for (const enforcer of enforcers) await enforcer.afterChecks?.(subject, sandbox);
    const after = await takeFingerprint(engine, sandbox);
    const agentWaits = execution.state !== 'running' || trigger === 'finish_task' || trigger === 'stop';
    return { checks, rules, before, after, steady: agentWaits || after === before };
  }

  async #runChecks(subject: ExecutionContract, sandbox: string): Promise<CheckResult[]> {
    const { engine, enforcers, runs } = this.deps;
    const { checks } = subject.contract.verifier;
    const credentials = runs.secretStore.credentials(subject.execution);
    const masker = runs.secretStore.masker(subject.execution);
    if (!credentials || !masker) return checks.map((check) => notRun(check, "The run's secrets are no longer kept."));
    const env = new Map(credentials.env);
    for (const enforcer of enforcers) await enforcer.beforeChecks?.(subject, sandbox, env);

    const results: CheckResult[] = [];
    for (const check of checks) {
      const result = await runCheck(check, { engine, sandbox, env, masker }).catch(async (error: unknown) => {
        // If the sandbox is still running, the check itself killed its shell.
        if (!(error instanceof SandboxInterrupted) || (await engine.sandboxes.status(sandbox)).state !== 'running')
          throw error;
        return notRun(check, 'It was killed before it could end.');
      });
      results.push(result);
    }
    return results;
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
    const checks = subject.contract.verifier.checks.map((check) => notRun(check, cause));
    return { checks, rules: await this.#findings(subject, undefined), before: null, after: null, steady: false };
  }

  async #findings(subject: ExecutionContract, sandbox: string | undefined): Promise<RuleFinding[]> {
    const findings: RuleFinding[] = [];
    for (const enforcer of this.deps.enforcers) findings.push(...((await enforcer.findings?.(subject, sandbox)) ?? []));
    return joinFindings(findings);
  }
}

/** A waiver holds for one turn and one fingerprint of the workspace. */
function isWaived({ standing, turn }: GateState, fingerprint: string | null): boolean {
  return (
    fingerprint !== null && standing?.verdict === 'waived' && standing.work === fingerprint && standing.turn === turn
  );
}
