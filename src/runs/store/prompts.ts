import type { Database } from '../../db/database.js';

/** Each execution's prompt, masked. It is kept only to be shown, since the agent gets its prompt from Warp. */
export class Prompts {
  constructor(private readonly db: Database) {}

  add(key: number, masked: string): void {
    this.db.sql('INSERT INTO prompts (key, masked) VALUES (?, ?)').run(key, masked);
  }

  /** Returns undefined for an execution whose prompt is still with its secrets. See `SecretStore.embeddedPrompt`. */
  find(key: number): string | undefined {
    return this.db.sql<{ masked: string }>('SELECT masked FROM prompts WHERE key = ?').get(key)?.masked;
  }
}
