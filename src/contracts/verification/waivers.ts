import { WorkspaceGone } from '../../runs/sandboxes/workspaces.js';
import { idsOf } from '../../runs/store/execution.js';
import { fingerprintOf } from '../../workspaces/snapshot.js';
import { Conflict } from '../conflict.js';
import type { GateStore } from '../gate/gate-store.js';
import type { ContractStores } from '../stores.js';
import type { Changes } from '../workspace/changes.js';
import type { WorkspaceTracker } from '../workspace/tracker.js';
import type { Verification } from './verifications.js';
import type { Verifier } from './verifier.js';

interface Dependencies extends Pick<
  ContractStores,
  'db' | 'runs' | 'executionContracts' | 'verifications' | 'telemetry' | 'log'
> {
  gateStore: GateStore;
  tracker: WorkspaceTracker;
  changes: Changes;
  verifier: Verifier;
}

export interface WaiverRequest {
  reason: string;
  by: string;
  /** The verification that the person was looking at. */
  verificationId?: number;
}

/** Lets blocked runs through. A waiver holds for the fingerprint and the turn that were blocked. */
export class Waivers {
  constructor(private readonly deps: Dependencies) {}

  async waive(key: number, { reason, by, verificationId }: WaiverRequest): Promise<Verification> {
    const { db, executionContracts, gateStore, runs, telemetry, verifications, verifier } = this.deps;
    const blocked = this.#blocking(key, verificationId);
    await this.#assertUnchanged(blocked);
    const waiver = db.transaction(() => {
      this.#blocking(key, blocked.id);
      const changes = { kind: 'waiver', trigger: 'request', result: 'waived', evidence: null } as const;
      const verification = verifications.append({ ...blocked, ...changes, based_on: blocked.id, by, reason });
      telemetry.count('waivers', key);
      runs.executions.addEvent(key, { type: 'waived', verification: verification.id, by });
      gateStore.apply(key, { type: 'graded', verification, verdict: 'waived' });
      return verification;
    });
    await db.durable();
    if (executionContracts.get(key).settled) {
      const releasing = this.#saveAndRelease(key);
      // Checks that are under way have the workspace, perhaps for minutes.
      if (!verifier.isVerifying(key)) await releasing;
    }
    return waiver;
  }

  #blocking(key: number, expectedId: number | undefined): Verification {
    const { runs, verifications } = this.deps;
    const { verdict } = runs.executions.get(key);
    const latest = verifications.latestVerification(key);
    if (!latest || verdict !== 'blocked')
      throw new Conflict(`Only a blocked run can be waived, and this one's verdict is ${verdict}.`);
    if (expectedId === undefined || expectedId === latest.id) return latest;
    const reasons = latest.reasons.map(({ message }) => message.split('\n')[0]).join(' ');
    throw new Conflict(
      `Verification ${expectedId} is not the one that blocks the run. Verification ${latest.id} does: ${reasons}`,
    );
  }

  /** A waiver of work that has since changed would be shown, and then never hold. */
  async #assertUnchanged({ key, fingerprint, turn }: Verification): Promise<void> {
    const { executionContracts, tracker } = this.deps;
    const { execution, gate } = executionContracts.get(key);
    if (execution.state !== 'running' || !execution.sandbox) return;
    const now = await tracker.inspect(execution, execution.sandbox, (view) =>
      'problem' in view ? null : fingerprintOf(view.snapshot),
    );
    if (now === null)
      throw new Conflict('The workspace cannot be compared while the agent runs. Waive the run once it has exited.');
    if (now !== fingerprint || gate.turn !== turn)
      throw new Conflict(
        'The work has changed since it was blocked. Check it again, or waive it once the agent has exited.',
      );
  }

  /** This never rejects. If the work cannot be saved, the workspace stays for the rest of `keep_blocked`. */
  async #saveAndRelease(key: number): Promise<void> {
    const { changes, log, runs } = this.deps;
    const execution = runs.executions.get(key);
    try {
      await runs.workspaces.enter(key, ({ sandbox }) => changes.keep(execution, sandbox, { always: true }));
      await runs.workspaces.expire();
    } catch (err) {
      if (!(err instanceof WorkspaceGone))
        log.warn({ ...idsOf(execution), err }, 'cannot save the work of a waived run');
    }
  }
}
