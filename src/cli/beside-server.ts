import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { pino } from 'pino';
import type { Settings } from '../config/settings.js';
import { DATABASE_FILE } from '../db/data-folder.js';
import type { EngineOptions } from '../engine/engine.js';

// How a command on the server's host reaches the engine and the database without getting in the server's way.

/** The name of a temporary instance for `doctor`, whose objects no server takes for its own. */
export const temporaryInstance = (): string => `dr${randomBytes(4).toString('hex')}`;

/** Options for an engine that logs nothing, and keeps its notes in memory instead of the server's database. */
export function sideOptions(instance: string, settings: Settings, notes = new Map<string, string>()): EngineOptions {
  return { instance, settings, notes, env: process.env, log: pino({ level: 'silent' }) };
}

/** Reads rows of the server's database, and never writes to it. */
export function readRows<Row extends unknown[]>(dataFolder: string, query: string): Row[] {
  const db = new Sqlite(join(dataFolder, DATABASE_FILE), { readonly: true });
  try {
    return db.prepare(query).raw().all() as Row[];
  } finally {
    db.close();
  }
}

/** Reads rows that a command can do without. There are none if the database is missing or unreadable. */
export function peek<Row extends unknown[]>(dataFolder: string, query: string): Row[] {
  try {
    return readRows(dataFolder, query);
  } catch {
    return [];
  }
}
