import type { Database } from '../../db/database.js';
import type { Meta } from '../../db/meta.js';
import {
  type Execution,
  executionFromRow,
  type ExecutionRow,
  type Outcome,
  type State,
  type Verdict,
} from './execution.js';

const INDEX_BATCH = 2000;
const FEW_IDS = 200;
const LAST_CHARACTER = '\u{10ffff}';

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

/** A full-text query for titles that may contain the text. Each trigram costs a seek, so they overlap very little. */
function trigramsOf(text: string): string {
  const characters = Array.from(text);
  const starts = characters
    .map((_, index) => characters.length - 3 - index)
    .filter((start, index) => start >= 0 && (index % 3 === 0 || start === 0));
  const trigrams = starts.map((start) => characters.slice(start, start + 3).join(''));
  return trigrams.map((trigram) => `"${trigram.replaceAll('"', '""')}"`).join(' ');
}

/** Lists and searches runs. Each query uses an index, and is answered in a time that does not grow with the history. */
export class History {
  constructor(private readonly deps: { db: Database; meta: Meta }) {}

  /** The latest execution of each run that matches, newest first. */
  runs(filter: Filter): Execution[] {
    const { db } = this.deps;
    const firstSince = db.sql<{ key: number }>(
      'SELECT key FROM executions WHERE accepted_at >= ? ORDER BY accepted_at LIMIT 1',
    );
    const from = filter.since === undefined ? 0 : firstSince.get(filter.since)?.key;
    if (from === undefined) return [];

    // SQLite has no statistics to choose an index by. A + turns off each index but the one likely to be most selective.
    const rare = filter.state === 'finished' ? [] : (['state'] as const);
    const columns = [...new Set([...rare, 'verdict', 'owner', 'worker_id', 'outcome', 'state'] as const)].filter(
      (column) => filter[column] !== undefined,
    );
    const query = (join: string, key: string, match: string, ...matched: unknown[]): Execution[] =>
      db
        .sql<ExecutionRow>(
          `SELECT executions.* FROM executions ${join} WHERE ${match} AND latest = 1 AND ${key} >= ? AND ${key} < ?
         ${columns.map((column, index) => `AND ${index > 0 || join ? '+' : ''}${column} = ?`).join(' ')}
         ORDER BY ${key} DESC LIMIT ?`,
        )
        .all(
          ...matched,
          // The search index uses these as bounds only if they are bound as integers.
          BigInt(from),
          BigInt(filter.before ?? Number.MAX_SAFE_INTEGER),
          ...columns.map((column) => filter[column]),
          filter.limit,
        )
        .map(executionFromRow);

    const q = filter.q?.trim();
    if (!q) return query('', 'key', 'true');

    // A few ids with this prefix are fetched and sorted. If there are many, a scan from the newest soon has enough.
    const prefix = [q, q + LAST_CHARACTER];
    const hasManyIds = db
      .sql(`SELECT 1 FROM executions WHERE run_id >= ? AND run_id < ? LIMIT 1 OFFSET ${FEW_IDS}`)
      .get(...prefix);
    const index = hasManyIds ? 'NOT INDEXED' : 'INDEXED BY executions_by_run';
    const byId = query(index, 'key', 'run_id >= ? AND run_id < ?', ...prefix);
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
    const positions = new Map<number, number>();
    let previous = 0;
    for (const key of keys.sort((a, b) => a - b)) {
      positions.set(key, (positions.get(previous) ?? 0) + (between.get(previous, key)?.count ?? 0));
      previous = key;
    }
    return positions;
  }

  /** Adds a batch of new titles to the search index, and returns true if there were any. */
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
}
