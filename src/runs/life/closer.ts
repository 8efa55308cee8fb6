import type { Settings } from '../../config/settings.js';
import { isStorageFailure } from '../../db/database.js';
import type { Database } from '../../db/database.js';
import type { Engine } from '../../engine/engine.js';
import { EngineUnavailable } from '../../engine/engine.js';
import type { Bell } from '../bell.js';
import type { EngineLink } from '../engine-link.js';
import type { Execution } from '../execution.js';
import type { Executions } from '../executions.js';
import type { LaunchLedger } from '../ledger.js';
import type { LogCapture } from '../logs/log-capture.js';
import type { Vault } from '../secrets/vault.js';
import type { WarpWatch } from '../warp-watch.js';
import type { Workspaces } from '../workspaces.js';
import type { Reports } from './report.js';

interface Dependencies {
  db: Database;
  engine: Engine;
  link: EngineLink;
  executions: Executions;
  vault: Vault;
  capture: LogCapture;
  reports: Reports;
  ledger: LaunchLedger;
  warpWatch: WarpWatch;
  workspaces: Workspaces;
  settings: Pick<Settings, 'keep_failed'>;
}

/** The `reporting` state, and the tidying up after it. */
export class Closer {
  constructor(private readonly deps: Dependencies) {}

  /** Finishes an execution once Warp has been told and its log is whole. Neither waits for the other. */
  async step(execution: Execution, bell: Bell): Promise<void> {
    const { db, executions, link, reports, vault, warpWatch, workspaces } = this.deps;
    const draining = this.#drain(execution).catch(() => false);
    await reports.settle(execution.key, bell).finally(() => draining);
    if (!(await draining)) {
      if (!link.facts) await bell.race(link.whenUp(), () => false);
      await this.#drain(execution);
    }
    const settled = executions.get(execution.key);
    if (settled.report_state === 'sent' && settled.latest === 1) await warpWatch.ask(settled);
    db.transaction(() => {
      if (workspaces.heldUntil(execution.key) === undefined) vault.erase(execution);
      executions.step(execution, { state: 'finished' }, { type: 'finished', outcome: execution.outcome });
    });
  }

  /** Removes a finished execution's sandbox, unless it is being kept. */
  async removeSandbox(execution: Execution): Promise<void> {
    const { db, engine, executions, ledger, settings, workspaces } = this.deps;
    const { sandbox, failure, finished_at } = execution;
    if (!sandbox || (failure && Date.now() < (finished_at ?? 0) + settings.keep_failed)) return;
    // The sandbox is the only other proof that this execution ran.
    await Promise.all([db.durable(), ledger.publishedSince(execution.running_at ?? execution.reporting_at ?? 0)]);
    await engine.remove(sandbox);
    executions.step(execution, { sandbox: null });
    if (workspaces.heldUntil(execution.key) !== undefined) await workspaces.expire();
  }

  async #drain(execution: Execution): Promise<boolean> {
    const { capture, executions, link } = this.deps;
    if (!execution.sandbox || execution.running_at === null) return true;
    if (!link.facts) throw new EngineUnavailable(link.problem);
    try {
      await capture.drain(execution, execution.sandbox);
    } catch (error) {
      if (error instanceof EngineUnavailable || isStorageFailure(error) || !(await link.answers())) throw error;
      executions.note(execution.key, { type: 'log_unreadable', cause: (error as Error).message });
    }
    return true;
  }
}
