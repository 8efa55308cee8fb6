import type { Notifier } from '../../async/notifier.js';
import type { Settings } from '../../config/settings.js';
import { type Database, isStorageFailure } from '../../db/database.js';
import type { Engine } from '../../engine/engine.js';
import { EngineUnavailable } from '../../engine/errors.js';
import type { LogCapture } from '../logs/log-capture.js';
import type { Workspaces } from '../sandboxes/workspaces.js';
import type { EngineHealth } from '../scheduling/engine-health.js';
import type { WarpPoller } from '../scheduling/warp-poller.js';
import type { SecretStore } from '../secrets/secret-store.js';
import type { Execution } from '../store/execution.js';
import type { Executions } from '../store/executions.js';
import type { LaunchLedger } from './launch-ledger.js';
import type { Reports } from './reports.js';

interface Dependencies {
  db: Database;
  engine: Engine;
  engineHealth: EngineHealth;
  executions: Executions;
  secretStore: SecretStore;
  capture: LogCapture;
  reports: Reports;
  ledger: LaunchLedger;
  warpPoller: WarpPoller;
  workspaces: Workspaces;
  settings: Pick<Settings, 'keep_failed'>;
}

/** The `reporting` state, and the tidying up after it. */
export class Finisher {
  constructor(private readonly deps: Dependencies) {}

  /** Finishes an execution once Warp has been told and its log is whole. Neither waits for the other. */
  async step(execution: Execution, notifier: Notifier): Promise<void> {
    const { db, executions, engineHealth, reports, secretStore, warpPoller, workspaces } = this.deps;
    const draining = this.#drain(execution).catch(() => false);
    await reports.settle(execution.key, notifier).finally(() => draining);
    if (!(await draining)) {
      if (!engineHealth.facts) await notifier.race(engineHealth.whenUp(), () => false);
      await this.#drain(execution);
    }
    const settled = executions.get(execution.key);
    if (settled.report_state === 'sent' && settled.latest === 1) await warpPoller.ask(settled);
    db.transaction(() => {
      if (workspaces.heldUntil(execution.key) === undefined) secretStore.erase(execution);
      executions.update(execution, { state: 'finished' }, { type: 'finished', outcome: execution.outcome });
    });
  }

  /** Removes a finished execution's sandbox, unless it is being kept. */
  async removeSandbox(execution: Execution): Promise<void> {
    const { db, engine, executions, ledger, settings, workspaces } = this.deps;
    const { sandbox, failure, finished_at } = execution;
    if (!sandbox || (failure && Date.now() < (finished_at ?? 0) + settings.keep_failed)) return;
    // The sandbox is the only other proof that this execution ran.
    await Promise.all([db.durable(), ledger.publishedSince(execution.running_at ?? execution.reporting_at ?? 0)]);
    await engine.sandboxes.remove(sandbox);
    executions.update(execution, { sandbox: null });
    if (workspaces.heldUntil(execution.key) !== undefined) await workspaces.expire();
  }

  async #drain(execution: Execution): Promise<boolean> {
    const { capture, executions, engineHealth } = this.deps;
    if (!execution.sandbox || execution.running_at === null) return true;
    if (!engineHealth.facts) throw new EngineUnavailable(engineHealth.problem);
    try {
      await capture.drain(execution, execution.sandbox);
    } catch (error) {
      if (error instanceof EngineUnavailable || isStorageFailure(error) || !(await engineHealth.answers())) throw error;
      executions.addEvent(execution.key, { type: 'log_unreadable', cause: (error as Error).message });
    }
    return true;
  }
}
