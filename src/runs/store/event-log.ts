import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { Database } from '../../db/database.js';
import type { EventDetails, EventType, NewEvent, RunEvent } from './events.js';
import type { ExecutionRef } from './execution.js';

type Listener = (event: RunEvent) => unknown;
type Row = Omit<RunEvent, 'detail'> & { detail: string };

const SELECT = 'SELECT events.*, run_id, execution_id FROM events JOIN executions USING (key)';

function fromRow(row: Row): RunEvent {
  return { ...row, detail: JSON.parse(row.detail) as unknown } as RunEvent;
}

/** Stores the events of executions, and tells listeners of them in order. A listener's failure is only logged. */
export class EventLog {
  /** Each channel is `durable`, `committed` or an execution's key. */
  readonly #channels = new EventEmitter<Record<string, [RunEvent]>>().setMaxListeners(0);

  constructor(
    private readonly db: Database,
    private readonly log: Logger,
  ) {}

  /**
   * Calls the listener with each event once it is on disk, or with only those of the execution that has this key.
   * Returns a function that ends the subscription.
   */
  subscribe(listener: Listener, key?: number): () => void {
    return this.#listen(String(key ?? 'durable'), listener);
  }

  /**
   * Like `subscribe`, but does not wait for the disk, so a power cut may yet undo the event. This is only for the
   * scheduler, whose work waits for the disk before it has any effect outside the database.
   */
  subscribeToCommits(listener: Listener): void {
    this.#listen('committed', listener);
  }

  /** Adds an event, as part of the open transaction if there is one. */
  append({ key, run_id, execution_id, state }: ExecutionRef, { type, ...detail }: NewEvent, at: number): void {
    const { db } = this;
    db.transaction(() => {
      const { lastInsertRowid } = db
        .sql('INSERT INTO events (key, at, type, state, detail) VALUES (?, ?, ?, ?, ?)')
        .run(key, at, type, state, JSON.stringify(detail));
      const event = { id: Number(lastInsertRowid), key, run_id, execution_id, at, type, state, detail } as RunEvent;
      db.afterCommit(() => this.#channels.emit('committed', event));
      db.afterDurable(() => ['durable', String(key)].forEach((channel) => this.#channels.emit(channel, event)));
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

  #listen(channel: string, listener: Listener): () => void {
    const isolated = (event: RunEvent): void => {
      // The promise catches a listener that throws as well as one that rejects.
      new Promise((resolve) => resolve(listener(event))).catch((err: unknown) =>
        this.log.error({ err }, 'an event listener failed'),
      );
    };
    this.#channels.on(channel, isolated);
    return () => this.#channels.off(channel, isolated);
  }
}
