import type { Settings } from '../../config/settings.js';
import type { Runtime } from '../../runs/runtime.js';
import type { Verdict } from '../../runs/store/execution.js';
import { type Contract, digestOf } from '../contract.js';
import type { ExecutionContracts } from '../execution-contracts.js';
import type { Telemetry } from '../telemetry.js';
import { grade, GRADER_VERSION } from './grader.js';
import type { Verification, Verifications } from './verifications.js';

/** What was asked does not fit the state that the run is in. The message is for the caller. */
export class Conflict extends Error {}

interface Dependencies {
  runtime: Runtime;
  executionContracts: ExecutionContracts;
  verifications: Verifications;
  telemetry: Telemetry;
  settings: Pick<Settings, 'keep_blocked'>;
}

/** The only writer of verdicts, and of the history that explains them. */
export class Verdicts {
  constructor(private readonly deps: Dependencies) {}

  /** Records a verification. One that is blocked, of work that has been waived, leaves the waiver standing. */
  record(
    fresh: Omit<Verification, 'id' | 'at'>,
    waived: boolean,
  ): { entry: Verification; verdict: Exclude<Verdict, 'pending'> } {
    const { runtime, telemetry, verifications } = this.deps;
    const { key, result, trigger, evidence } = fresh;
    const verdict = result === 'blocked' && waived ? 'waived' : result;
    return runtime.db.transaction(() => {
      const entry = verifications.append(fresh);
      telemetry.count(result === 'passed' ? 'passes' : 'failures', key);
      runtime.executions.addEvent(key, {
        type: 'verified',
        verification: entry.id,
        trigger,
        result,
        by: fresh.by ?? undefined,
      });
      this.#stand(entry, verdict, result === 'passed' && !evidence?.handoff_due);
      return { entry, verdict };
    });
  }

  /** Lets a blocked run through. It holds for the work and the turn that were blocked. */
  async waive(key: number, reason: string, by: string): Promise<Verification> {
    const { runtime, telemetry, verifications } = this.deps;
    const entry = await runtime.db.commit(() => {
      const blocked = verifications.latestVerification(key);
      if (!blocked || runtime.executions.get(key).verdict !== 'blocked') return undefined;
      const changes = {
        kind: 'waiver',
        trigger: 'request',
        result: 'waived',
        evidence: null,
        based_on: blocked.id,
      } as const;
      const waiver = verifications.append({ ...withoutPlace(blocked), ...changes, by, reason });
      telemetry.count('waivers', key);
      runtime.executions.addEvent(key, { type: 'waived', verification: waiver.id, by });
      this.#stand(waiver, 'waived', false);
      return waiver;
    });
    if (entry) return entry;
    throw new Conflict(
      `Only a blocked run can be waived, and this one's verdict is ${runtime.executions.get(key).verdict}.`,
    );
  }

  /** Grades old evidence by today's grader, under its own contract or another. */
  regrade(old: Verification, contract: Contract, by: string): Promise<Verification> {
    const { runtime, verifications } = this.deps;
    if (!old.evidence) throw new Conflict('A waiver has no evidence to grade. Name a verification.');
    const reasons = grade(contract, old.evidence);
    const result = reasons.length > 0 ? 'blocked' : 'passed';
    const graded = { result, reasons, contract_digest: digestOf(contract), grader_version: GRADER_VERSION } as const;
    return runtime.db.commit(() =>
      verifications.append({
        ...withoutPlace(old),
        ...graded,
        kind: 'diagnostic',
        trigger: 'request',
        by,
        based_on: old.id,
      }),
    );
  }

  /** The work has moved on, so a pass or a waiver no longer speaks for it. A block stays, unless the agent has exited. */
  unsettle(key: number, evenBlocked = false): void {
    if (this.deps.executionContracts.get(key).settled) return;
    if (evenBlocked || this.deps.runtime.executions.get(key).verdict !== 'blocked') this.show(key, 'pending');
  }

  show(key: number, verdict: Verdict): void {
    const { executions } = this.deps.runtime;
    const execution = executions.get(key);
    if (execution.verdict !== verdict) executions.update(execution, { verdict }, { type: 'verdict', verdict });
  }

  /** After the exit: only a blocked run's workspace is worth keeping. */
  settle(key: number, verdict: Verdict): void {
    const { executionContracts, runtime, settings } = this.deps;
    const { executions, workspaces } = runtime;
    const kept = verdict === 'blocked' && executions.get(key).running_at !== null;
    runtime.db.transaction(() => {
      executionContracts.settle(key);
      this.show(key, verdict);
      workspaces.releaseAt(
        key,
        Math.min(workspaces.heldUntil(key) ?? 0, Date.now() + (kept ? settings.keep_blocked : 0)),
      );
    });
  }

  #stand({ key, work, turn, trigger }: Verification, verdict: Exclude<Verdict, 'pending'>, provisional: boolean): void {
    const { executionContracts, runtime } = this.deps;
    executionContracts.update(key, { standing: { verdict, work, turn } });
    if (trigger === 'exit' || executionContracts.get(key).settled) return this.settle(key, verdict);
    // Once the agent has exited, only the verification after that may end the wait.
    const running = runtime.executions.get(key).state === 'running';
    this.show(key, running && !provisional ? verdict : 'pending');
  }
}

function withoutPlace(entry: Verification): Omit<Verification, 'id' | 'at'> {
  return Object.fromEntries(Object.entries(entry).filter(([name]) => name !== 'id' && name !== 'at')) as Verification;
}
