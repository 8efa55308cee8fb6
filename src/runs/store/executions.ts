import { EventEmitter } from 'node:events';
import { Notifier } from '../../async/notifier.js';
import type { Database } from '../../db/database.js';
import type { HookSlot } from '../lifecycle/hooks.js';
import type { Execution, State, StopReason } from './execution.js';

export interface RunEvent {
  id: number;
  key: number;
  run_id: string;
  execution_id: string;
  at: number;
  type: string;
  /** The execution's state after the event. */
  state: State;
  detail: Record<string, unknown>;
}

export type Happening = { type: string } & Record<string, unknown>;
export type NewExecution = Pick<
  Execution,
  'run_id' | 'execution_id' | 'title' | 'worker_id' | 'owner' | 'parent_run_id' | 'spec'
>;
export type Ending = Pick<Execution, 'outcome' | 'exit_code' | 'failure'>;
type Subject = Pick<Execution, 'key' | 'run_id' | 'execution_id' | 'state'>;
type Row = Omit<Execution, 'spec' | 'images' | 'failure'> & {
  spec: string;
  images: string | null;
  failure: string | null;
};

function fromRow(row: Row): Execution {
  const json = (text: string | null): unknown => text && JSON.parse(text);
  return { ...row, spec: json(row.spec), images: json(row.images), failure: json(row.failure) } as Execution;
}

/** The executions table. Each change is one guarded statement, and its event is emitted once it has committed. */
export class Executions extends EventEmitter<{ event: [RunEvent] }> {
  readonly #byKey = new EventEmitter<Record<string, [RunEvent]>>().setMaxListeners(0);

  constructor(
    private readonly db: Database,
    private readonly hooks: HookSlot,
  ) {
    super();
    this.setMaxListeners(0);
    this.on('event', (event) => this.#byKey.emit(String(event.key), event));
  }

  /** Listens to one execution's events, until the function that it gives is called. */
  follow(key: number, listener: (event: RunEvent) => void): () => void {
    this.#byKey.on(String(key), listener);
    return () => this.#byKey.off(String(key), listener);
  }

  /** Waits until an execution is as `reached` asks, for at most the time given. */
  async until(
    key: number,
    reached: (now: Execution) => boolean,
    patience: number,
    signal?: AbortSignal,
  ): Promise<void> {
    const notifier = new Notifier();
    const unfollow = this.follow(key, notifier.notify);
    signal?.addEventListener('abort', notifier.notify);
    try {
      for (const end = Date.now() + patience; !signal?.aborted && Date.now() < end && !reached(this.get(key));)
        await notifier.wait(end - Date.now());
    } finally {
      unfollow();
      signal?.removeEventListener('abort', notifier.notify);
    }
  }

  /** `clause` is what follows `FROM executions`. */
  select(clause: string, ...values: unknown[]): Execution[] {
    return this.db
      .sql<Row>(`SELECT executions.* FROM executions ${clause}`)
      .all(...values)
      .map(fromRow);
  }

  get(key: number): Execution {
    const [execution] = this.select('WHERE key = ?', key);
    if (!execution) throw new Error(`There is no execution with the key ${key}.`);
    return execution;
  }

  /** A run's newest execution, or its newest with the given id. */
  find(runId: string, executionId?: string): Execution | undefined {
    return executionId === undefined
      ? this.select('WHERE run_id = ? ORDER BY key DESC LIMIT 1', runId)[0]
      : this.select('WHERE run_id = ? AND execution_id = ? ORDER BY key DESC LIMIT 1', runId, executionId)[0];
  }

  findByKey(key: number): Execution | undefined {
    return this.select('WHERE key = ?', key)[0];
  }

  ranSince(time: number): Execution[] {
    return this.select(
      "WHERE (state IN ('running', 'reporting') OR finished_at >= ?) AND running_at IS NOT NULL",
      time,
    ).filter(({ reporting_at }) => (reporting_at ?? Infinity) >= time);
  }

  inState(state: State): Execution[] {
    return this.select('WHERE state = ? ORDER BY key', state);
  }

  count(state: State): number {
    return this.db.sql<{ count: number }>('SELECT count FROM tallies WHERE state = ?').get(state)?.count ?? 0;
  }

  insert(fresh: NewExecution, happening: Happening): number {
    const { run_id, execution_id, title, worker_id, owner, parent_run_id, spec } = fresh;
    return this.db.transaction(() => {
      const at = Date.now();
      // An error undoes the whole transaction anyway, and OR FAIL spares SQLite a journal for this one statement.
      const { lastInsertRowid } = this.db
        .sql(
          'INSERT OR FAIL INTO executions (run_id, execution_id, title, worker_id, owner, parent_run_id, spec, accepted_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)',
        )
        .run(run_id, execution_id, title, worker_id, owner, parent_run_id, JSON.stringify(spec), at);
      const key = Number(lastInsertRowid);
      this.#append({ key, run_id, execution_id, state: 'queued' }, happening, at);
      return key;
    });
  }

  /** Changes an execution if it is still in the state that the caller saw, and says whether it was. */
  update(execution: Subject, changes: Partial<Execution>, happening?: Happening): boolean {
    const at = Date.now();
    const entries = Object.entries(changes.state ? { ...changes, [`${changes.state}_at`]: at } : changes);
    const values = entries.map(([, value]) => (typeof value === 'object' && value ? JSON.stringify(value) : value));
    const update = `UPDATE executions SET ${entries.map(([name]) => `${name} = ?`).join(', ')} WHERE key = ? AND state = ?`;
    return this.db.transaction(() => {
      if (this.db.sql(update).run(...values, execution.key, execution.state).changes === 0) return false;
      if (happening) this.#append({ ...execution, state: changes.state ?? execution.state }, happening, at);
      return true;
    });
  }

  /** Adds an event that changes nothing. */
  addEvent(key: number, happening: Happening): void {
    this.db.transaction(() => this.#append(this.get(key), happening, Date.now()));
  }

  end(execution: Subject, ending: Ending): boolean {
    const { outcome, exit_code, failure } = ending;
    const happening = { type: 'ended', outcome, exit_code, reason: failure?.reason };
    return this.db.transaction(() => {
      const ended = this.update(execution, { state: 'reporting', ...ending }, happening);
      if (ended) this.hooks.current?.ending(execution.key);
      return ended;
    });
  }

  /** Records that an execution must stop. The first reason stands, and a queued one ends at once. */
  requestStop(key: number, reason: StopReason, { force = false, by }: { force?: boolean; by?: string } = {}): void {
    this.db.transaction(() => {
      const execution = this.get(key);
      const { state, stop_reason, stop_at, stop_forced } = execution;
      if (state === 'reporting' || state === 'finished' || (stop_reason && (stop_forced || !force))) return;
      this.update(
        execution,
        { stop_reason: stop_reason ?? reason, stop_at: stop_at ?? Date.now(), stop_forced: force ? 1 : 0 },
        { type: 'stop_requested', reason, force, by },
      );
      if (state === 'queued') this.end(execution, { outcome: 'cancelled', exit_code: null, failure: null });
    });
  }

  #append({ key, run_id, execution_id, state }: Subject, { type, ...detail }: Happening, at: number): void {
    const { lastInsertRowid } = this.db
      .sql('INSERT INTO events (key, at, type, state, detail) VALUES (?, ?, ?, ?, ?)')
      .run(key, at, type, state, JSON.stringify(detail));
    const event = { id: Number(lastInsertRowid), key, run_id, execution_id, at, type, state, detail };
    this.db.afterCommit(() => this.emit('event', event));
  }
}
