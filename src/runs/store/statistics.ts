import type { Database } from '../../db/database.js';
import type { Outcome } from './execution.js';

/** The rows of `statistics_ranges`. */
export const RANGES = ['1h', '24h', '7d', '30d'] as const;
export type Range = (typeof RANGES)[number];

export interface Summary {
  outcomes: Record<Outcome, number>;
  starts: number;
  start_p50_ms: number | null;
  start_p95_ms: number | null;
}

export interface Series {
  width: number;
  total: Summary;
  buckets: (Summary & { at: number })[];
}

interface Row {
  at: number;
  measure: Outcome | 'start';
  latency: number;
  count: number;
}

/** `rows` are in order of latency. */
function summarize(rows: Row[]): Summary {
  const outcomes = { completed: 0, failed: 0, cancelled: 0, timed_out: 0 };
  let starts = 0;
  for (const { measure, count } of rows) {
    if (measure === 'start') starts += count;
    else outcomes[measure] += count;
  }
  const percentile = (share: number): number | null => {
    let seen = 0;
    for (const { measure, count, latency } of rows) {
      if (measure !== 'start') continue;
      seen += count;
      if (seen >= starts * share) return latency;
    }
    return null;
  };
  return { outcomes, starts, start_p50_ms: percentile(0.5), start_p95_ms: percentile(0.95) };
}

/** Counts endings and starts over a range. It reads only the rollup that the database's triggers keep. */
export function statisticsOf(db: Database, range: Range, now = Date.now()): Series {
  const size = db.sql<{ width: number; buckets: number }>('SELECT * FROM statistics_ranges WHERE name = ?').get(range);
  if (!size) throw new Error(`No statistics are kept for ${range}.`);
  const { width, buckets } = size;
  const last = now - (now % width);
  const first = last - (buckets - 1) * width;
  const rows = db
    .sql<Row>(
      'SELECT at, measure, latency, count FROM statistics WHERE width = ? AND at BETWEEN ? AND ? ORDER BY latency',
    )
    .all(width, first, last);
  const byBucket = Array.from({ length: buckets }, (): Row[] => []);
  for (const row of rows) byBucket[(row.at - first) / width]?.push(row);
  return {
    width,
    total: summarize(rows),
    buckets: byBucket.map((own, index) => ({ at: first + index * width, ...summarize(own) })),
  };
}
