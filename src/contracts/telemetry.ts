import type { Database } from '../db/database.js';

const DAY_MS = 86_400_000;

/** Counts by name: `passes`, `failures`, `waivers`, `refusals`, and whatever else is counted. */
type Counts = Record<string, number>;

interface Row {
  name: string;
  count: number;
}

function total(rows: Row[]): Counts {
  const counts: Counts = { passes: 0, failures: 0, waivers: 0, refusals: 0 };
  for (const { name, count } of rows) counts[name] = (counts[name] ?? 0) + count;
  return counts;
}

export class Telemetry {
  constructor(private readonly db: Database) {}

  /** Adds to today's count, and also to an execution's if its key is given. */
  count(name: string, key?: number, by = 1): void {
    const add = 'VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count';
    this.db.transaction(() => {
      this.db.sql(`INSERT INTO counts_by_day ${add}`).run(Math.floor(Date.now() / DAY_MS), name, by);
      if (key !== undefined) this.db.sql(`INSERT INTO counts_by_execution ${add}`).run(key, name, by);
    });
  }

  overall(): Counts {
    return total(this.db.sql<Row>('SELECT name, sum(count) AS count FROM counts_by_day GROUP BY name').all());
  }

  /** Returns the counts of the last `days` days in UTC, oldest first, including days on which nothing happened. */
  byDay(days: number): { day: string; counts: Counts }[] {
    const first = Math.floor(Date.now() / DAY_MS) - days + 1;
    return Array.from({ length: days }, (_, index) => ({
      day: new Date((first + index) * DAY_MS).toISOString().slice(0, 10),
      counts: total(this.db.sql<Row>('SELECT name, count FROM counts_by_day WHERE day = ?').all(first + index)),
    }));
  }

  ofRun(runId: string): Counts {
    const query = 'SELECT name, count FROM executions JOIN counts_by_execution USING (key) WHERE run_id = ?';
    return total(this.db.sql<Row>(query).all(runId));
  }

  /** The newest runs that have any counts. */
  recentRuns(limit: number): string[] {
    const runs = new Set<string>();
    const newest =
      'SELECT run_id FROM counts_by_execution CROSS JOIN executions USING (key) ORDER BY counts_by_execution.key DESC';
    for (const { run_id } of this.db.sql<{ run_id: string }>(newest).iterate()) {
      runs.add(run_id);
      if (runs.size >= limit) break;
    }
    return [...runs];
  }
}
