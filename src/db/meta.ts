import type { Database } from './database.js';

/** Small named values that belong to the whole database. */
export class Meta {
  constructor(private readonly db: Database) {}

  get(name: string): string | undefined {
    return this.db.sql<{ value: string }>('SELECT value FROM meta WHERE name = ?').get(name)?.value;
  }

  set(name: string, value: string): void {
    this.db.sql('INSERT OR REPLACE INTO meta VALUES (?, ?)').run(name, value);
  }

  delete(name: string): void {
    this.db.sql('DELETE FROM meta WHERE name = ?').run(name);
  }
}
