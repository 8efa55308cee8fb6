import type { Engine } from '../../engine/engine.js';
import { LaunchError, NoCapacity } from '../../engine/errors.js';
import type { Runtime } from '../../runs/runtime.js';
import { SandboxInterrupted } from '../../runs/sandboxes/command.js';
import { WorkspaceGone } from '../../runs/sandboxes/workspaces.js';
import type { Verdict } from '../../runs/store/execution.js';
import type { Check } from '../contract.js';
import type { Documents } from '../documents.js';
import { type Enforcer, joinFindings, type Subject } from '../enforcer.js';
import type { ExecutionContracts, Handoff } from '../execution-contracts.js';
import { fingerprint, notRun, runCheck } from './checks.js';
import { type CheckResult, type Evidence, grade, GRADER_VERSION, type RuleFinding } from './grader.js';
import { Conflict, type Verdicts } from './verdicts.js';
import type { Trigger, Verification, Verifications } from './verifications.js';

export interface Request {
  trigger: Trigger;
  /** In place of the turn's own. */
  handoff?: Handoff;
  handoffDue?: boolean;
  by?: string;
  /** A sandbox that stops under the checks counts against them, and is not an error to retry. */
  lastTry?: boolean;
}

export interface Verified {
  verdict: Exclude<Verdict, 'pending'>;
  /** Undefined if a waiver still held, and nothing was checked. */
  entry?: Verification;
}

interface Seen {
  checks: CheckResult[];
  rules: RuleFinding[];
  work: string | null;
  /** The fingerprint before the checks ran. */
  found: string | null;
  /** Nothing but the checks can have written to the workspace while they ran. */
  steady: boolean;
  reused?: Verification;
}

interface Dependencies {
  runtime: Runtime;
  engine: Engine;
  executionContracts: ExecutionContracts;
  documents: Documents;
  verifications: Verifications;
  verdicts: Verdicts;
  enforcers: Enforcer[];
}

/** The one verifier behind all three points of the gate: it gathers evidence, grades it and records the result. */
export class Verifier {
  readonly #turns = new Map<number, Promise<unknown>>();

  constructor(private readonly deps: Dependencies) {}

  subject(key: number): Subject {
    return { execution: this.deps.runtime.executions.get(key), agreement: this.deps.executionContracts.get(key) };
  }

  isVerifying(key: number): boolean {
    return this.#turns.has(key);
  }

  /** An execution's verifications take turns, since checks share its workspace. */
  verify(key: number, request: Request): Promise<Verified> {
    const verified = (this.#turns.get(key) ?? Promise.resolve()).then(() => this.#verify(key, request));
    const over: Promise<unknown> = verified
      .catch(() => undefined)
      .then(() => this.#turns.get(key) === over && this.#turns.delete(key));
    this.#turns.set(key, over);
    return verified;
  }

  async #verify(key: number, request: Request): Promise<Verified> {
    const { documents, runtime, verdicts } = this.deps;
    const subject = this.subject(key);
    const { trigger, by = null } = request;
    if (trigger !== 'exit' && trigger !== 'request' && subject.execution.state !== 'running') {
      throw new SandboxInterrupted('The agent has exited.');
    }
    const seen = await runtime.workspaces
      .enter(key, (sandbox) => this.#inspect(subject, sandbox, trigger))
      .catch((error: unknown) => this.#withoutWorkspace(subject, request, error));
    // Asked only now, since a waiver may have come while the checks ran. After the exit, the work cannot change.
    const waived =
      this.#isWaived(key, seen.found) ||
      (this.deps.executionContracts.get(key).settled && runtime.executions.get(key).verdict === 'waived');
    if (waived && trigger !== 'request') {
      if (trigger === 'exit') verdicts.settle(key, 'waived');
      else if (runtime.executions.get(key).state === 'running') verdicts.show(key, 'waived');
      return { verdict: 'waived' };
    }

    const { execution, agreement } = this.subject(key);
    const evidence: Evidence = {
      checks: seen.checks,
      handoff: request.handoff ?? agreement.progress.handoff ?? null,
      handoff_due: request.handoffDue ?? true,
      child: execution.parent_run_id !== null,
      documents: documents.current(execution.run_id).map(({ key, url }) => ({ key, url })),
      rules: seen.rules,
      outcome: execution.outcome,
      cost_usd: agreement.progress.costUsd ?? null,
    };
    const reasons = grade(agreement.contract, evidence);
    const graded = {
      result: reasons.length > 0 ? 'blocked' : 'passed',
      reasons,
      evidence,
      grader_version: GRADER_VERSION,
    } as const;
    const basis = {
      contract_digest: agreement.digest,
      work: seen.work,
      steady: seen.steady,
      turn: subject.agreement.progress.turn,
      based_on: seen.reused?.id ?? null,
    };
    const recorded = verdicts.record(
      { key, kind: 'verification', trigger, by, reason: null, ...graded, ...basis },
      waived,
    );
    await runtime.db.durable();
    return recorded;
  }

  async #inspect(subject: Subject, sandbox: string, trigger: Trigger): Promise<Seen> {
    const { engine, enforcers, verifications } = this.deps;
    const { execution, agreement } = subject;
    const found = await fingerprint(engine, sandbox);
    const untouched = { checks: [], rules: [], found, work: found, steady: true };
    if (this.#isWaived(execution.key, found) && trigger !== 'request') return untouched;
    const rules = await this.#findings(subject, sandbox);

    // Checks that passed hold for the work that they saw. Ones that failed always get another chance.
    const last = verifications.latestVerification(execution.key);
    const held =
      found !== null && last?.work === found && last.steady && !last.reasons.some(({ code }) => code === 'check');
    if (held && last.evidence && trigger !== 'request')
      return { ...untouched, checks: last.evidence.checks, rules, reused: last };

    const { checks } = agreement.contract.verifier;
    if (checks.length === 0) return { ...untouched, rules };
    const results = await this.#run(checks, subject, sandbox);
    for (const enforcer of enforcers) await enforcer.checked?.(subject, sandbox);
    // Checks write to the workspace too, so it is what they leave that later changes are measured from.
    const work = await fingerprint(engine, sandbox);
    const agentWaits = execution.state !== 'running' || trigger === 'finish_task' || trigger === 'stop';
    return { checks: results, rules, found, work, steady: agentWaits || work === found };
  }

  async #run(checks: Check[], subject: Subject, sandbox: string): Promise<CheckResult[]> {
    const { engine, enforcers, runtime } = this.deps;
    const credentials = runtime.secretStore.credentials(subject.execution);
    const masker = runtime.secretStore.masker(subject.execution);
    if (!credentials || !masker) return checks.map((check) => notRun(check, "The run's secrets are no longer kept."));
    const env = new Map(credentials.env);
    for (const enforcer of enforcers) await enforcer.checking?.(subject, sandbox, env);

    const results: CheckResult[] = [];
    for (const check of checks) {
      const result = await runCheck(check, { engine, sandbox, env, masker }).catch(async (error: unknown) => {
        // With the sandbox still there, it was the check itself that took its shell down.
        if (!(error instanceof SandboxInterrupted) || (await engine.sandboxes.status(sandbox)).state !== 'running')
          throw error;
        return notRun(check, 'It was killed before it could end.');
      });
      results.push(result);
    }
    return results;
  }

  /** With no workspace to look at, every check is one that was not run. */
  async #withoutWorkspace(subject: Subject, { trigger, lastTry }: Request, error: unknown): Promise<Seen> {
    const { executions, capacityWaiters } = this.deps.runtime;
    if (
      trigger === 'exit' &&
      error instanceof NoCapacity &&
      capacityWaiters.canWait(executions.get(subject.agreement.key), error)
    )
      throw error;
    const final = error instanceof LaunchError || (lastTry === true && error instanceof SandboxInterrupted);
    if (!(error instanceof WorkspaceGone) && !(final && (await this.deps.runtime.engineHealth.answers()))) throw error;
    const cause = error instanceof SandboxInterrupted ? 'The sandbox stopped during the checks.' : error.message;
    if (trigger === 'request') throw new Conflict(`The run cannot be checked. ${cause}`);
    const checks = subject.agreement.contract.verifier.checks.map((check) => notRun(check, cause));
    return { checks, rules: await this.#findings(subject, undefined), found: null, work: null, steady: false };
  }

  #isWaived(key: number, work: string | null): boolean {
    const { standing, turn } = this.deps.executionContracts.get(key).progress;
    return work !== null && standing?.verdict === 'waived' && standing.work === work && standing.turn === turn;
  }

  async #findings(subject: Subject, sandbox: string | undefined): Promise<RuleFinding[]> {
    const findings: RuleFinding[] = [];
    for (const enforcer of this.deps.enforcers) findings.push(...((await enforcer.findings?.(subject, sandbox)) ?? []));
    return joinFindings(findings);
  }
}
