import { setImmediate } from 'node:timers/promises';
import type { Settings } from '../../config/settings.js';
import { removeExpiredUpgradeCopies } from '../../db/upgrade-copy.js';
import type { Core } from '../core.js';

const BATCH = 100;

interface Dependencies extends Pick<Core, 'db' | 'logs'> {
  settings: Pick<Settings, 'retention' | 'log_total_limit'>;
}

/** Removes what has expired from the database, a little at a time so that requests are served in between. */
export async function applyRetention({ db, logs, settings }: Dependencies, signal: AbortSignal): Promise<void> {
  const repeat = async (removeSome: () => boolean): Promise<void> => {
    while (!signal.aborted && removeSome()) await setImmediate();
  };
  const keys = (query: string, ...values: unknown[]): number[] =>
    db
      .sql<{ key: number }>(query)
      .all(...values)
      .map(({ key }) => key);

  // This comes first, because it frees space without needing any.
  removeExpiredUpgradeCopies(db.path);

  await repeat(() => {
    const expired = keys(
      'SELECT key FROM executions WHERE finished_at < ? AND sandbox IS NULL AND key NOT IN (SELECT key FROM holds) ORDER BY finished_at LIMIT ?',
      Date.now() - settings.retention,
      BATCH,
    );
    db.transaction(() => {
      for (const key of expired) {
        // A long log is removed over several batches.
        if (logs.dropSome(key) && logs.state(key).stored > 0) return;
        db.sql('DELETE FROM executions WHERE key = ?').run(key);
      }
    });
    return expired.length > 0;
  });

  await repeat(() => {
    if (logs.totalBytes() <= settings.log_total_limit) return false;
    const [oldest] = keys(
      "SELECT key FROM logs CROSS JOIN executions USING (key) WHERE stored > 0 AND state = 'finished' ORDER BY key LIMIT 1",
    );
    return oldest !== undefined && logs.dropSome(oldest);
  });

  const expiredCancels = 'SELECT run_id, execution_id FROM early_cancels WHERE expires_at < ? LIMIT ?';
  await repeat(
    () =>
      db.sql(`DELETE FROM early_cancels WHERE (run_id, execution_id) IN (${expiredCancels})`).run(Date.now(), BATCH)
        .changes > 0,
  );
  await repeat(() => db.shrink());
  if (!signal.aborted) await db.truncateLog();
}
