import type { Verdict } from '../../runs/store/execution.js';
import { Conflict } from '../conflict.js';
import { type Contract, digestOf } from '../contract.js';
import type { GateStore } from '../gate/gate-store.js';
import type { ContractStores } from '../stores.js';
import { grade } from './grader.js';
import type { NewVerification, Verification } from './verifications.js';

interface Dependencies extends Pick<ContractStores, 'db' | 'runs' | 'verifications' | 'telemetry'> {
  gateStore: GateStore;
}

function countsOf({ result, reasons, evidence }: NewVerification): string[] {
  if (result === 'pending') return [];
  const brokeProtection = evidence?.rules.some(({ rule, violated }) => rule === 'protect_paths' && violated);
  return [
    result === 'passed' ? 'passes' : 'failures',
    ...(brokeProtection ? ['blocks.protect_paths'] : []),
    ...(reasons.some(({ code }) => code === 'not_pushed') ? ['blocks.require_pushed'] : []),
  ];
}

/** Adds verifications and diagnostics to the history, and tells the gate of those that give a verdict. */
export class Verdicts {
  constructor(private readonly deps: Dependencies) {}

  /** If the same work has been waived, a verification that does not pass leaves the waiver in place. */
  record(entry: NewVerification, waived: boolean): { verification: Verification; verdict: Verdict } {
    const { db, gateStore, runs, telemetry, verifications } = this.deps;
    const { key, result, trigger } = entry;
    const by = entry.by ?? undefined;
    const verdict = result !== 'passed' && waived ? 'waived' : result;
    return db.transaction(() => {
      const verification = verifications.append(entry);
      for (const name of countsOf(entry)) telemetry.count(name, key);
      runs.executions.addEvent(key, { type: 'verified', verification: verification.id, trigger, result, by });
      gateStore.apply(key, { type: 'graded', verification, verdict });
      return { verification, verdict };
    });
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
