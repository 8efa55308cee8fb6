import { Conflict } from '../conflict.js';
import { type Contract, digestOf } from '../contract.js';
import type { GateStore } from '../gate/gate-store.js';
import type { ReachedVerdict } from '../gate/machine/state.js';
import type { ContractStores } from '../stores.js';
import { grade } from './grader.js';
import type { NewVerification, Verification } from './verifications.js';

interface Dependencies extends Pick<ContractStores, 'db' | 'runs' | 'verifications' | 'telemetry'> {
  gateStore: GateStore;
}

/** Adds verifications, waivers and diagnostics to the history, and tells the gate of those that give a verdict. */
export class Verdicts {
  constructor(private readonly deps: Dependencies) {}

  /** If the same work has been waived, a verification that blocks leaves the waiver in place. */
  record(entry: NewVerification, waived: boolean): { verification: Verification; verdict: ReachedVerdict } {
    const { db, gateStore, runs, telemetry, verifications } = this.deps;
    const { key, result, trigger } = entry;
    const by = entry.by ?? undefined;
    const verdict = result === 'blocked' && waived ? 'waived' : result;
    return db.transaction(() => {
      const verification = verifications.append(entry);
      telemetry.count(result === 'passed' ? 'passes' : 'failures', key);
      runs.executions.addEvent(key, { type: 'verified', verification: verification.id, trigger, result, by });
      gateStore.apply(key, { type: 'graded', verification, verdict });
      return { verification, verdict };
    });
  }

  /** Lets a blocked run through. The waiver holds for the fingerprint and the turn that were blocked. */
  async waive(key: number, reason: string, by: string): Promise<Verification> {
    const { db, gateStore, runs, telemetry, verifications } = this.deps;
    const waiver = await db.commit(() => {
      const blocked = verifications.latestVerification(key);
      if (!blocked || runs.executions.get(key).verdict !== 'blocked') return undefined;
      const changes = { kind: 'waiver', trigger: 'request', result: 'waived', evidence: null } as const;
      const verification = verifications.append({ ...blocked, ...changes, based_on: blocked.id, by, reason });
      telemetry.count('waivers', key);
      runs.executions.addEvent(key, { type: 'waived', verification: verification.id, by });
      gateStore.apply(key, { type: 'graded', verification, verdict: 'waived' });
      return verification;
    });
    if (waiver) return waiver;
    throw new Conflict(
      `Only a blocked run can be waived, and this one's verdict is ${runs.executions.get(key).verdict}.`,
    );
  }

  /** Grades old evidence with the current grader, under its own contract or another. No verdict changes. */
  regrade(old: Verification, contract: Contract, by: string): Promise<Verification> {
    const { db, verifications } = this.deps;
    if (!old.evidence) throw new Conflict('A waiver has no evidence to grade. Name a verification.');
    const graded = { ...grade(contract, old.evidence), contract_digest: digestOf(contract) };
    return db.commit(() =>
      verifications.append({ ...old, ...graded, kind: 'diagnostic', trigger: 'request', by, based_on: old.id }),
    );
  }
}
