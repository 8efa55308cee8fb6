import pLimit from 'p-limit';
import { EngineUnavailable } from '../../engine/errors.js';
import type { SandboxSummary } from '../../engine/sandboxes.js';
import type { Core } from '../core.js';
import { probe } from '../sandboxes/probe.js';
import type { Reporters } from '../sandboxes/reporters.js';
import type { Sandboxes } from '../sandboxes/sandboxes.js';
import type { Standbys } from '../sandboxes/standbys.js';
import type { Workspaces } from '../sandboxes/workspaces.js';
import type { LaunchLedger } from './launch-ledger.js';
import type { ExecutionRunners } from './runners.js';

/** After this many probes with no answer, an unknown sandbox is taken to be unreachable. */
const MAX_MISSES = 5;

interface Dependencies extends Pick<Core, 'engine' | 'executions' | 'log'> {
  runners: ExecutionRunners;
  sandboxes: Sandboxes;
  standbys: Standbys;
  reporters: Reporters;
  ledger: LaunchLedger;
  workspaces: Workspaces;
}

/** Compares the engine's sandboxes with the database, since no event can be relied on to arrive. */
export class Reconciler {
  /** For each unknown sandbox, how many probes it has not answered while the engine was up. */
  readonly #misses = new Map<string, number>();

  constructor(private readonly deps: Dependencies) {}

  /** Tells whatever uses a sandbox that it may have stopped, or been paused. */
  sandboxChanged(name: string): void {
    const { executions, runners, reporters, standbys } = this.deps;
    const key = executions.findBySandbox(name)?.key;
    if (key !== undefined && runners.isActive(key)) runners.wake(key);
    reporters.lost(name);
    standbys.lost(name);
  }

  async run(afterOutage: boolean): Promise<void> {
    const { executions, runners, engine, ledger, reporters, sandboxes, workspaces } = this.deps;
    const listed = await engine.sandboxes.list();
    const running = new Set(listed.filter((sandbox) => sandbox.running).map(({ name }) => name));
    const names = new Set(listed.map(({ name }) => name));
    for (const name of ledger.strays.keys()) if (!names.has(name)) ledger.strays.delete(name);
    for (const name of this.#misses.keys()) if (!names.has(name)) this.#misses.delete(name);
    if (afterOutage) for (const name of names) if (!running.has(name)) reporters.lost(name);

    const owned = new Set(executions.withSandbox().map(({ sandbox }) => sandbox));
    const orphans = listed.filter(
      ({ name }) => !sandboxes.isReserved(name) && !ledger.strays.has(name) && !owned.has(name),
    );
    await pLimit(4).map(orphans, (orphan) => this.#sweep(orphan));
    await ledger.checkDatabase();

    for (const { key, sandbox, state } of executions.withSandbox()) {
      if (state === 'finished' && running.has(sandbox)) await workspaces.stopIfUnused(key, sandbox);
      if (state === 'finished' || (state === 'running' && !running.has(sandbox))) runners.wake(key);
    }
  }

  async #sweep({ name, role }: SandboxSummary): Promise<void> {
    const { engine, ledger, log, sandboxes } = this.deps;
    try {
      // An old reporter may still be sending a report, so it is gone before anything new is launched.
      if (role === 'reporter') return await engine.sandboxes.remove(name);
      const finding = await probe(engine, name);
      if (finding.is === 'launched') {
        ledger.strays.set(name, finding.tag);
        log.warn({ sandbox: name }, 'found a launched sandbox that the database does not know; it is left alone');
      } else {
        void sandboxes.discard(name);
      }
    } catch (err) {
      if (err instanceof EngineUnavailable && (role === 'reporter' || !(await this.#isUnreachable(name)))) throw err;
      log.warn({ err, sandbox: name }, 'cannot sweep a sandbox');
    }
  }

  /** A sandbox whose node is down must not block the rest for ever. It may have been launched, so it becomes a stray. */
  async #isUnreachable(name: string): Promise<boolean> {
    await this.deps.engine.connect();
    const misses = (this.#misses.get(name) ?? 0) + 1;
    this.#misses.set(name, misses);
    if (misses >= MAX_MISSES) this.deps.ledger.strays.set(name, undefined);
    return misses >= MAX_MISSES;
  }
}
