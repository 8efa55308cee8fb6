import type { Notifier } from '../../async/notifier.js';
import type { Settings } from '../../config/settings.js';
import { isStorageFailure } from '../../db/database.js';
import { EngineUnavailable } from '../../engine/errors.js';
import type { Core } from '../core.js';
import type { LogCapture } from '../logs/log-capture.js';
import type { Workspaces } from '../sandboxes/workspaces.js';
import type { WarpPoller } from '../scheduling/warp-poller.js';
import type { Execution } from '../store/execution.js';
import type { LaunchLedger } from './launch-ledger.js';
import type { Reports } from './reports.js';

interface Dependencies extends Pick<Core, 'db' | 'engine' | 'engineHealth' | 'executions' | 'secretStore'> {
  capture: LogCapture;
  reports: Reports;
  ledger: LaunchLedger;
  warpPoller: WarpPoller;
  workspaces: Workspaces;
  settings: Pick<Settings, 'keep_failed'>;
}

/** Handles the `reporting` state, and removes the sandbox afterwards. */
export class Finisher {
  constructor(private readonly deps: Dependencies) {}

  /** Finishes an execution once Warp has been told and its log is whole. Neither waits for the other. */
  async finish(execution: Execution, notifier: Notifier): Promise<void> {
    const { db, executions, engineHealth, reports, secretStore, warpPoller, workspaces } = this.deps;
    const logIsWhole = this.#copyRestOfLog(execution).then(
      () => true,
      () => false,
    );
    await reports.deliver(execution.key, notifier).finally(() => logIsWhole);
    if (!(await logIsWhole)) {
      if (!engineHealth.facts) await notifier.race(engineHealth.whenUp());
      await this.#copyRestOfLog(execution);
    }
    const reported = executions.get(execution.key);
    if (reported.report_state === 'sent' && reported.latest === 1) await warpPoller.ask(reported);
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
    // The sandbox proves that this execution ran, so it stays until the database and the ledger both say so.
    await Promise.all([db.durable(), ledger.publishedSince(execution.running_at ?? execution.reporting_at ?? 0)]);
    await engine.sandboxes.remove(sandbox);
    executions.update(execution, { sandbox: null });
    if (workspaces.heldUntil(execution.key) !== undefined) await workspaces.expire();
  }

  async #copyRestOfLog(execution: Execution): Promise<void> {
    const { capture, executions, engineHealth } = this.deps;
    if (!execution.sandbox || execution.running_at === null) return;
    if (!engineHealth.facts) throw new EngineUnavailable(engineHealth.problem);
    try {
      await capture.drain(execution, execution.sandbox);
    } catch (error) {
      if (error instanceof EngineUnavailable || isStorageFailure(error) || !(await engineHealth.answers())) throw error;
      executions.addEvent(execution.key, { type: 'log_unreadable', cause: (error as Error).message });
    }
  }
}
