import { type Database, isStorageFailure } from '../../db/database.js';
import type { LifecycleHooks } from '../lifecycle/hooks.js';
import { DeferredChanges } from './deferred-changes.js';
import type { EventLog } from './event-log.js';
import type { NewEvent } from './events.js';
import {
  type Ending,
  type Execution,
  executionFromRow,
  type ExecutionRef,
  type ExecutionRow,
  type State,
  type StopReason,
} from './execution.js';

export type NewExecution = Pick<
  Execution,
  'run_id' | 'execution_id' | 'title' | 'worker_id' | 'owner' | 'parent_run_id' | 'spec'
>;

/** The executions table. Each change is one guarded statement, in the same transaction as its event. */
export class Executions {
  readonly deferred = new DeferredChanges();

  constructor(
    private readonly db: Database,
    private readonly events: EventLog,
    private readonly hooks: Pick<LifecycleHooks, 'onEnd'>,
  ) {}

  insert(execution: NewExecution, event: NewEvent): number {
    const { run_id, execution_id, title, worker_id, owner, parent_run_id, spec } = execution;
    return this.db.transaction(() => {
      const at = Date.now();
      const { lastInsertRowid } = this.db
        .sql(
          'INSERT INTO executions (run_id, execution_id, title, worker_id, owner, parent_run_id, spec, accepted_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)',
        )
        .run(run_id, execution_id, title, worker_id, owner, parent_run_id, JSON.stringify(spec), at);
      const key = Number(lastInsertRowid);
      this.events.append({ key, run_id, execution_id, state: 'queued' }, event, at);
      return key;
    });
  }

  /** Changes an execution only if it is still in the state that the caller saw. Returns true if it was. */
  update(execution: ExecutionRef, changes: Partial<Execution>, event?: NewEvent, at = Date.now()): boolean {
    const entries = Object.entries(changes.state ? { [`${changes.state}_at`]: at, ...changes } : changes);
    const values = entries.map(([, value]) => (typeof value === 'object' && value ? JSON.stringify(value) : value));
    const update = `UPDATE executions SET ${entries.map(([name]) => `${name} = ?`).join(', ')} WHERE key = ? AND state = ?`;
    return this.db.transaction(() => {
      const isStale =
        entries.length > 0 && this.db.sql(update).run(...values, execution.key, execution.state).changes === 0;
      if (isStale) return false;
      if (event) this.events.append({ ...execution, state: changes.state ?? execution.state }, event, at);
      return true;
    });
  }

  /**
   * Like `update`, for a change that must take effect even on a full disk: a stop, a signal or a report's result. If the
   * disk refuses it, every read of the execution shows it all the same, and `writeDeferred` stores it later. A crash
   * before then loses it.
   */
  updateOrDefer(execution: ExecutionRef, changes: Omit<Partial<Execution>, 'state'>, event?: NewEvent): void {
    const isNested = this.db.inTransaction;
    try {
      this.writeDeferred();
      this.update(execution, changes, event);
    } catch (error) {
      // A caller's own transaction fails as a whole.
      if (!isStorageFailure(error) || isNested) throw error;
      this.deferred.add(execution.key, { changes, event, at: Date.now() });
    }
  }

  /** Stores the deferred changes, or throws if the disk still refuses them. Inside a transaction it does nothing. */
  writeDeferred(): void {
    const { db, deferred } = this;
    if (db.inTransaction) return;
    for (const [key, changes] of deferred.byKey) {
      db.transaction(() => {
        const execution = this.findByKey(key);
        if (!execution) return;
        for (const change of changes) this.update(execution, change.changes, change.event, change.at);
        this.#endIfCancelledInQueue(key);
      });
      deferred.byKey.delete(key);
    }
  }

  /** Adds an event that changes nothing in the execution. */
  addEvent(key: number, event: NewEvent): void {
    this.events.append(this.get(key), event, Date.now());
  }

  /** Moves an execution to `reporting`, with how and when it ended. */
  end(execution: ExecutionRef, ending: Ending, endedAt = Date.now()): void {
    this.writeDeferred();
    const { outcome, exit_code, failure } = ending;
    const event: NewEvent = { type: 'ended', outcome, exit_code, reason: failure?.reason };
    this.db.transaction(() => {
      if (this.update(execution, { state: 'reporting', reporting_at: endedAt, ...ending }, event))
        this.hooks.onEnd(execution.key);
    });
  }

  /** Records that an execution must stop. The first reason is kept, and a queued execution ends at once. */
  requestStop(key: number, reason: StopReason, { force = false, by }: { force?: boolean; by?: string } = {}): void {
    const execution = this.get(key);
    const { state, stop_reason, stop_at, stop_forced } = execution;
    if (state === 'reporting' || state === 'finished' || (stop_reason && (stop_forced || !force))) return;
    const changes = {
      stop_reason: stop_reason ?? reason,
      stop_at: stop_at ?? Date.now(),
      ...(force && { stop_forced: 1 as const }),
    };
    this.updateOrDefer(execution, changes, { type: 'stop_requested', reason, force, by });
    if (!this.deferred.byKey.has(key)) this.#endIfCancelledInQueue(key);
  }

  get(key: number): Execution {
    const execution = this.findByKey(key);
    if (!execution) throw new Error(`There is no execution with the key ${key}.`);
    return execution;
  }

  findByKey(key: number): Execution | undefined {
    return this.#select('WHERE key = ?', key)[0];
  }

  /** A run's newest execution, or its newest with the given id. */
  find(runId: string, executionId?: string): Execution | undefined {
    return executionId === undefined
      ? this.#select('WHERE run_id = ? ORDER BY key DESC LIMIT 1', runId)[0]
      : this.#select('WHERE run_id = ? AND execution_id = ? ORDER BY key DESC LIMIT 1', runId, executionId)[0];
  }

  findBySandbox(sandbox: string): Execution | undefined {
    return this.#select('WHERE sandbox = ?', sandbox)[0];
  }

  /** A run's executions, oldest first. */
  ofRun(runId: string): Execution[] {
    return this.#select('WHERE run_id = ? ORDER BY key', runId);
  }

  inStates(...states: State[]): Execution[] {
    return states.flatMap((state) => this.#select('WHERE state = ? ORDER BY key', state));
  }

  oldestIn(state: State): Execution | undefined {
    return this.#select('WHERE state = ? ORDER BY key LIMIT 1', state)[0];
  }

  /** Queued executions, oldest first, except those that must wait for an older execution of their run. */
  readyToStart(limit: number): Execution[] {
    const unfinishedOlder = `SELECT 1 FROM executions older
      WHERE older.run_id = executions.run_id AND older.key < executions.key AND +older.state != 'finished'`;
    return this.#select(`WHERE state = 'queued' AND NOT EXISTS (${unfinishedOlder}) ORDER BY key LIMIT ?`, limit);
  }

  /** One running execution for each combination of images in use. */
  runningPerImageSet(): Execution[] {
    return this.#select("WHERE state = 'running' GROUP BY images");
  }

  /** Running executions whose turn Warp shows as over, with the longest idle first. */
  finishedAtWarp(): Execution[] {
    return this.#select(
      "WHERE state = 'running' AND stop_reason IS NULL AND warp_finished_at IS NOT NULL ORDER BY warp_finished_at",
    );
  }

  /** The executions whose agents were running at some moment since the time given. */
  ranSince(time: number): Execution[] {
    const recent = "WHERE (state IN ('running', 'reporting') OR finished_at >= ?) AND running_at IS NOT NULL";
    return this.#select(recent, time).filter(({ reporting_at }) => (reporting_at ?? Infinity) >= time);
  }

  /** Finished executions whose hold has expired. */
  withExpiredHold(): Execution[] {
    const expired = 'SELECT key FROM holds WHERE expires_at <= ?';
    return this.#select(`WHERE key IN (${expired}) AND +state = 'finished' `, Date.now());
  }

  /** Running executions that have not been told to stop. */
  runningWithoutStop(): { key: number; running_at: number }[] {
    const query = "SELECT key, running_at FROM executions WHERE state = 'running' AND stop_reason IS NULL";
    return this.db.sql<{ key: number; running_at: number }>(query).all();
  }

  /** Every execution that has a sandbox on record. */
  withSandbox(): { key: number; sandbox: string; state: State }[] {
    const query = 'SELECT key, sandbox, state FROM executions WHERE sandbox IS NOT NULL';
    return this.db.sql<{ key: number; sandbox: string; state: State }>(query).all();
  }

  ownsWorkspace(name: string): boolean {
    return this.db.sql('SELECT 1 FROM executions WHERE workspace = ? OR sandbox = ?').get(name, name) !== undefined;
  }

  count(state: State): number {
    return this.db.sql<{ count: number }>('SELECT count FROM tallies WHERE state = ?').get(state)?.count ?? 0;
  }

  /** How many executions hold a slot but have been told to stop. */
  countStopping(): number {
    const query =
      "SELECT count(*) AS count FROM executions WHERE state IN ('starting', 'running') AND stop_reason IS NOT NULL";
    return this.db.sql<{ count: number }>(query).get()?.count ?? 0;
  }

  #endIfCancelledInQueue(key: number): void {
    const execution = this.get(key);
    if (execution.state === 'queued' && execution.stop_reason)
      this.end(execution, { outcome: 'cancelled', exit_code: null, failure: null });
  }

  #select(clause: string, ...values: unknown[]): Execution[] {
    return this.db
      .sql<ExecutionRow>(`SELECT * FROM executions ${clause}`)
      .all(...values)
      .map((row) => this.deferred.applyTo(executionFromRow(row)));
  }
}
