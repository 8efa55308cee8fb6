import type { Database } from '../../db/database.js';
import type { Meta } from '../../db/meta.js';
import type { Execution, Outcome, State, Verdict } from './execution.js';
import type { Executions, RunEvent } from './executions.js';

const INDEX_BATCH = 2000;
const FEW = 200;
/** Sorts after any character. */
const LAST = '\u{10ffff}';

export interface Filter {
  state?: State;
  outcome?: Outcome;
  verdict?: Verdict;
  worker_id?: string;
  owner?: string;
  /** The start of a run's id, or any part of its title. */
  q?: string;
  since?: number;
  /** Only executions with a lower key. */
  before?: number;
  limit: number;
}

/** A search for titles that may hold the text: enough runs of three characters to cover it, since each costs a seek. */
function trigramsOf(text: string): string {
  const characters = Array.from(text);
  const starts = characters
    .map((_, index) => characters.length - 3 - index)
    .filter((start, index) => start >= 0 && (index % 3 === 0 || start === 0));
  return starts
    .map(
      (start) =>
        `"${characters
          .slice(start, start + 3)
          .join('')
          .replaceAll('"', '""')}"`,
    )
    .join(' ');
}

type EventRow = Omit<RunEvent, 'detail'> & { detail: string };

/** Questions about runs. Each is answered from an index, in a time that does not grow with the history. */
export class History {
  constructor(private readonly deps: { db: Database; meta: Meta; executions: Executions }) {}

  /** The latest execution of each run that matches, newest first. */
  runs(filter: Filter): Execution[] {
    const { db, executions } = this.deps;
    const firstSince = db.sql<{ key: number }>(
      'SELECT key FROM executions WHERE accepted_at >= ? ORDER BY accepted_at LIMIT 1',
    );
    const from = filter.since === undefined ? 0 : firstSince.get(filter.since)?.key;
    if (from === undefined) return [];

    // SQLite has no statistics to choose an index by, so all but the likeliest to be selective are turned off with +.
    const rare = filter.state === 'finished' ? [] : (['state'] as const);
    const columns = [...new Set([...rare, 'verdict', 'owner', 'worker_id', 'outcome', 'state'] as const)].filter(
      (column) => filter[column] !== undefined,
    );
    const query = (join: string, key: string, match: string, ...matched: unknown[]): Execution[] =>
      executions.select(
        `${join} WHERE ${match} AND latest = 1 AND ${key} >= ? AND ${key} < ?
         ${columns.map((column, index) => `AND ${index > 0 || join ? '+' : ''}${column} = ?`).join(' ')}
         ORDER BY ${key} DESC LIMIT ?`,
        ...matched,
        // Bound as integers, which the search index needs to use them as bounds.
        BigInt(from),
        BigInt(filter.before ?? Number.MAX_SAFE_INTEGER),
        ...columns.map((column) => filter[column]),
        filter.limit,
      );

    const q = filter.q?.trim();
    if (!q) return query('', 'key', 'true');

    // With few ids under the prefix they are fetched and sorted; with many, a scan from the newest soon has enough.
    const prefixed = db
      .sql(`SELECT 1 FROM executions WHERE run_id >= ? AND run_id < ? LIMIT 1 OFFSET ${FEW}`)
      .get(q, q + LAST);
    const byId = query(
      prefixed ? 'NOT INDEXED' : 'INDEXED BY executions_by_run',
      'key',
      'run_id >= ? AND run_id < ?',
      q,
      q + LAST,
    );
    while (this.indexTitles());
    const terms = trigramsOf(q);
    const byTitle = terms
      ? query(
          'JOIN titles ON titles.rowid = key',
          'titles.rowid',
          'titles MATCH ? AND contains(executions.title, ?)',
          terms,
          q,
        )
      : query('', 'key', 'contains(title, ?)', q);
    const found = new Map([...byId, ...byTitle].map((execution) => [execution.key, execution]));
    return [...found.values()].sort((a, b) => b.key - a.key).slice(0, filter.limit);
  }

  /** A run's executions, oldest first. */
  executionsOf(runId: string): Execution[] {
    return this.deps.executions.select('WHERE run_id = ? ORDER BY key', runId);
  }

  /** The ids of the runs that a run started, oldest first. */
  childrenOf(runId: string): string[] {
    const children =
      'SELECT run_id FROM executions WHERE parent_run_id = ? GROUP BY +run_id ORDER BY min(key) LIMIT 1000';
    return this.deps.db
      .sql<{ run_id: string }>(children)
      .all(runId)
      .map(({ run_id }) => run_id);
  }

  /** Each queued execution's place, where 1 is next. */
  queuePositions(executions: Execution[]): Map<number, number> {
    const between = this.deps.db.sql<{ count: number }>(
      "SELECT count(*) AS count FROM executions WHERE state = 'queued' AND key > ? AND key <= ?",
    );
    const keys = executions.filter(({ state }) => state === 'queued').map(({ key }) => key);
    let [position, previous] = [0, 0];
    return new Map(
      keys
        .sort((a, b) => a - b)
        .map((key) => {
          position += between.get(previous, key)?.count ?? 0;
          previous = key;
          return [key, position];
        }),
    );
  }

  eventsOfRun(runId: string): RunEvent[] {
    return this.#events('WHERE run_id = ? ORDER BY id', runId);
  }

  eventsAfter(id: number, limit: number): RunEvent[] {
    return this.#events('WHERE id > ? ORDER BY id LIMIT ?', id, limit);
  }

  lastEventId(): number {
    return this.deps.db.sql<{ id: number | null }>('SELECT max(id) AS id FROM events').get()?.id ?? 0;
  }

  /** Adds a batch of new titles to the search index, and says whether there were any. */
  indexTitles(): boolean {
    const { db, meta } = this.deps;
    const done = Number(meta.get('titles_indexed') ?? 0);
    const batch = `SELECT key, title FROM executions WHERE key > ? ORDER BY key LIMIT ${INDEX_BATCH}`;
    const last = db.sql<{ key: number | null }>(`SELECT max(key) AS key FROM (${batch})`).get(done)?.key;
    if (!last) return false;
    db.transaction(() => {
      db.sql(`INSERT INTO titles (rowid, title) ${batch}`).run(done);
      meta.set('titles_indexed', String(last));
    });
    return true;
  }

  #events(clause: string, ...values: unknown[]): RunEvent[] {
    return this.deps.db
      .sql<EventRow>(`SELECT events.*, run_id, execution_id FROM events JOIN executions USING (key) ${clause}`)
      .all(...values)
      .map((row) => ({ ...row, detail: JSON.parse(row.detail) as RunEvent['detail'] }));
  }
}
