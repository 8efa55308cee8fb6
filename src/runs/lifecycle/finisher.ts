import type { Notifier } from '../../async/notifier.js';
import { isStorageFailure } from '../../db/database.js';
import { EngineUnavailable } from '../../engine/errors.js';
import type { Core } from '../core.js';
import type { LogCapture } from '../logs/log-capture.js';
import type { Workspaces } from '../sandboxes/workspaces.js';
import type { WarpPoller } from '../scheduling/warp-poller.js';
import type { Execution } from '../store/execution.js';
import type { Reports } from './reports.js';

interface Dependencies extends Pick<Core, 'db' | 'engineHealth' | 'executions' | 'secretStore'> {
  capture: LogCapture;
  reports: Reports;
  warpPoller: WarpPoller;
  workspaces: Workspaces;
}

/** Handles the `reporting` state. */
export class Finisher {
  constructor(private readonly deps: Dependencies) {}

  /** Finishes an execution once Warp has been told and its log is whole. Neither waits for the other. */
  async finish(execution: Execution, notifier: Notifier): Promise<void> {
    const { executions, engineHealth, reports, warpPoller } = this.deps;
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
    this.#recordFinish(execution);
  }

  /** Finishes an execution without the rest of its log, and without its report if that is still owed. */
  giveUp(execution: Execution, cause: string): void {
    if (execution.report_state === 'pending') {
      const event = { type: 'reported', result: 'abandoned', cause } as const;
      this.deps.executions.update(execution, { report_state: 'abandoned', report_error: cause }, event);
    }
    this.#recordFinish(execution);
  }

  #recordFinish(execution: Execution): void {
    const { db, executions, secretStore, workspaces } = this.deps;
    executions.writeDeferred();
    db.transaction(() => {
      if (workspaces.heldUntil(execution.key) === undefined) secretStore.erase(execution);
      executions.update(execution, { state: 'finished' }, { type: 'finished', outcome: execution.outcome });
    });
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
