import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { pino } from 'pino';
import type { Settings } from '../config/settings.js';
import { DATABASE_FILE } from '../db/data-folder.js';
import type { Engine } from '../engine/engine.js';
import { openEngine } from '../server/engines.js';

// How a command on the server's host reaches the engine and the database without getting in the server's way.

/** Opens the engine with its notes in memory, so that nothing is written to the server's database. */
export function openSideEngine(instance: string, settings: Settings, notes = new Map<string, string>()): Engine {
  return openEngine({ instance, settings, notes, env: process.env, log: pino({ level: 'silent' }) });
}

/** Reads rows that a command can do without. There are none if there is no database yet, or this user may not read it. */
export function peek<Row extends unknown[]>(dataFolder: string, query: string): Row[] {
  let db: Sqlite.Database | undefined;
  try {
    db = new Sqlite(join(dataFolder, DATABASE_FILE), { readonly: true });
    return db.prepare(query).raw().all() as Row[];
  } catch {
    return [];
  } finally {
    db?.close();
  }
}
