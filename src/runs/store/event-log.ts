import type { Logger } from 'pino';
import { type Listener, Listeners } from '../../async/listeners.js';
import type { Database } from '../../db/database.js';
import type { EventDetails, EventType, NewEvent, RunEvent } from './events.js';
import type { ExecutionRef } from './execution.js';

type Row = Omit<RunEvent, 'detail'> & { detail: string };

const SELECT = 'SELECT events.*, run_id, execution_id FROM events JOIN executions USING (key)';

function fromRow(row: Row): RunEvent {
  return { ...row, detail: JSON.parse(row.detail) as unknown } as RunEvent;
}

/** Stores the events of executions, and tells listeners of them in order. A listener's failure is only logged. */
export class EventLog {
  readonly #onDurable: Listeners<RunEvent>;
  readonly #onCommit: Listeners<RunEvent>;

  constructor(
    private readonly db: Database,
    log: Logger,
  ) {
    const logFailure = (err: unknown): void => log.error({ err }, 'an event listener failed');
    this.#onDurable = new Listeners(logFailure);
    this.#onCommit = new Listeners(logFailure);
  }

  /** Calls the listener with each event once it is on disk. Returns a function that ends the subscription. */
  subscribe(listener: Listener<RunEvent>): () => void {
    return this.#onDurable.add(listener);
  }

  /**
   * Like `subscribe`, but does not wait for the disk, so a power cut may yet undo the event. This is only for the
   * scheduler, whose work waits for the disk before it has any effect outside the database.
   */
  subscribeToCommits(listener: Listener<RunEvent>): () => void {
    return this.#onCommit.add(listener);
  }

  /** Adds an event, as part of the open transaction if there is one. */
  append({ key, run_id, execution_id, state }: ExecutionRef, { type, ...detail }: NewEvent, at: number): void {
    const { db } = this;
    db.transaction(() => {
      const { lastInsertRowid } = db
        .sql('INSERT INTO events (key, at, type, state, detail) VALUES (?, ?, ?, ?, ?)')
        .run(key, at, type, state, JSON.stringify(detail));
      const event = { id: Number(lastInsertRowid), key, run_id, execution_id, at, type, state, detail } as RunEvent;
      db.afterCommit(() => this.#onCommit.notify(event));
      db.afterDurable(() => this.#onDurable.notify(event));
    });
  }

  ofRun(runId: string): RunEvent[] {
    return this.db.sql<Row>(`${SELECT} WHERE run_id = ? ORDER BY id`).all(runId).map(fromRow);
  }

  /** The details of one execution's events of one type, oldest first. */
  detailsOf<Type extends EventType>(key: number, type: Type): EventDetails[Type][] {
    const rows = this.db.sql<Row>('SELECT detail FROM events WHERE key = ? AND type = ? ORDER BY id').all(key, type);
    return rows.map(({ detail }) => JSON.parse(detail) as EventDetails[Type]);
  }

  after(id: number, limit: number): RunEvent[] {
    return this.db.sql<Row>(`${SELECT} WHERE id > ? ORDER BY id LIMIT ?`).all(id, limit).map(fromRow);
  }

  lastId(): number {
    return this.db.sql<{ id: number | null }>('SELECT max(id) AS id FROM events').get()?.id ?? 0;
  }
}
