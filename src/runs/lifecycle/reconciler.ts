import pLimit from 'p-limit';
import type { Logger } from 'pino';
import type { Database } from '../../db/database.js';
import type { Engine } from '../../engine/engine.js';
import { EngineUnavailable } from '../../engine/errors.js';
import type { SandboxStatus, SandboxSummary } from '../../engine/sandboxes.js';
import { probe } from '../sandboxes/probe.js';
import type { Reporters } from '../sandboxes/reporters.js';
import type { Sandboxes } from '../sandboxes/sandboxes.js';
import { EXIT_TERMINATED_UNFED } from '../sandboxes/script.js';
import type { Standbys } from '../sandboxes/standbys.js';
import type { Executions } from '../store/executions.js';
import type { LaunchLedger } from './launch-ledger.js';
import type { ExecutionRunners } from './runners.js';

/** How long after an engine began to shut down an agent may still be uploading its snapshot. */
const SHUTDOWN_MS = 300_000;
const MISSES = 5;

interface Dependencies {
  db: Database;
  engine: Engine;
  executions: Executions;
  runners: ExecutionRunners;
  sandboxes: Sandboxes;
  standbys: Standbys;
  reporters: Reporters;
  ledger: LaunchLedger;
  log: Logger;
}

/** Compares the engine's sandboxes with the database, since no event can be relied on to arrive. */
export class Reconciler {
  /** How often each orphan has given no answer while its engine did. */
  readonly #misses = new Map<string, number>();

  constructor(private readonly deps: Dependencies) {}

  /** A sandbox may have stopped. */
  prompt(name: string): void {
    const { runners, reporters, standbys } = this.deps;
    const key = this.#keyOf(name);
    if (key !== undefined && runners.isActive(key)) runners.prompt(key);
    reporters.lost(name);
    standbys.lost(name);
  }

  async run(afterOutage: boolean): Promise<void> {
    const { db, runners, engine, ledger, reporters, sandboxes } = this.deps;
    const listed = await engine.sandboxes.list();
    if (afterOutage) await this.#markInterrupted(listed);

    const running = new Set(listed.filter((sandbox) => sandbox.running).map(({ name }) => name));
    const names = new Set(listed.map(({ name }) => name));
    for (const name of ledger.strays.keys()) if (!names.has(name)) ledger.strays.delete(name);
    for (const name of this.#misses.keys()) if (!names.has(name)) this.#misses.delete(name);
    if (afterOutage) for (const name of names) if (!running.has(name)) reporters.lost(name);

    const orphans = listed.filter(
      ({ name }) => !sandboxes.holds(name) && !ledger.strays.has(name) && this.#keyOf(name) === undefined,
    );
    await pLimit(4).map(orphans, (orphan) => this.#sweep(orphan));
    await ledger.checkDatabase();

    const recorded = db.sql<{ key: number; sandbox: string; state: string }>(
      'SELECT key, sandbox, state FROM executions WHERE sandbox IS NOT NULL',
    );
    for (const { key, sandbox, state } of recorded.all()) {
      if (state === 'finished' || (state === 'running' && !running.has(sandbox))) runners.prompt(key);
    }
  }

  #keyOf(sandbox: string): number | undefined {
    return this.deps.db.sql<{ key: number }>('SELECT key FROM executions WHERE sandbox = ?').get(sandbox)?.key;
  }

  async #sweep({ name, role }: SandboxSummary): Promise<void> {
    const { engine, ledger, log, sandboxes } = this.deps;
    try {
      // An old reporter may still be sending a report, so it is gone before anything new is launched.
      if (role === 'reporter') return await engine.sandboxes.remove(name);
      const finding = await probe(engine, name);
      if (finding.is !== 'launched') return void sandboxes.discard(name);
      ledger.strays.set(name, finding.tag);
      log.warn({ sandbox: name }, 'found a launched sandbox that the database does not know; it is left alone');
    } catch (err) {
      if (err instanceof EngineUnavailable && (role === 'reporter' || !(await this.#isCutOff(name)))) throw err;
      log.warn({ err, sandbox: name }, 'cannot sweep a sandbox');
    }
  }

  /** A sandbox whose own node is away must not hold up the rest for good. It may have been launched, so is left alone. */
  async #isCutOff(name: string): Promise<boolean> {
    await this.deps.engine.connect();
    const misses = (this.#misses.get(name) ?? 0) + 1;
    this.#misses.set(name, misses);
    if (misses >= MISSES) this.deps.ledger.strays.set(name, undefined);
    return misses >= MISSES;
  }

  /**
   * An engine that shuts down sends every sandbox SIGTERM, after which the CLI may exit 0, and forgets that it did.
   * Only an idle reporter shows afterwards whether that happened, so this is decided before any is removed.
   */
  async #markInterrupted(listed: SandboxSummary[]): Promise<void> {
    const { engine, executions } = this.deps;
    const witnesses: SandboxStatus[] = [];
    for (const { name } of listed.filter(({ role }) => role === 'reporter'))
      witnesses.push(await engine.sandboxes.status(name));
    // The engine signals its sandboxes one after another.
    const spread = 250 + 25 * listed.length;
    for (const { name } of listed.filter(({ running }) => !running)) {
      const [execution] = executions.select("WHERE sandbox = ? AND state IN ('starting', 'running')", name);
      const status = execution && (await engine.sandboxes.status(name));
      if (execution && status?.state === 'stopped' && wasInterrupted(status, witnesses, spread)) {
        executions.update(executions.get(execution.key), { interrupted: 1 });
      }
    }
  }
}

function wasInterrupted(
  agent: SandboxStatus & { state: 'stopped' },
  witnesses: SandboxStatus[],
  spread: number,
): boolean {
  const stopped = witnesses.filter((witness) => witness.state === 'stopped');
  const together = stopped.some(
    ({ exitCode, stoppedAt, disruption }) =>
      // A reporter that was evicted says nothing of other sandboxes.
      !disruption &&
      exitCode === EXIT_TERMINATED_UNFED &&
      agent.stoppedAt >= stoppedAt - spread &&
      agent.stoppedAt <= stoppedAt + SHUTDOWN_MS,
  );
  const outlived =
    witnesses.some(({ state }) => state === 'running') ||
    stopped.some(({ stoppedAt }) => stoppedAt > agent.stoppedAt + spread);
  // With nothing to show that the engine was still up, exit 0 is not taken for a success.
  return together || (agent.exitCode === 0 && agent.unobserved === true && !outlived);
}
