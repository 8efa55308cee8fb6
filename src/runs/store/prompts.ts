import type { Database } from '../../db/database.js';
import type { SecretStore } from '../secrets/secret-store.js';
import type { Executions } from './executions.js';

/** Each execution's prompt, masked. It is kept only to be shown, since the agent gets its prompt from Warp. */
export class Prompts {
  constructor(private readonly db: Database) {}

  add(key: number, masked: string): void {
    this.db.sql('INSERT INTO prompts (key, masked) VALUES (?, ?)').run(key, masked);
  }

  get(key: number): string {
    return this.db.sql<{ masked: string }>('SELECT masked FROM prompts WHERE key = ?').get(key)?.masked ?? '';
  }

  /** Version 0.1 encrypted a short prompt together with its execution's secrets. This moves any such prompt here. */
  migrate(executions: Executions, secretStore: SecretStore): void {
    const missing = this.db.sql<{ key: number }>('SELECT key FROM secrets WHERE key NOT IN (SELECT key FROM prompts)');
    this.db.transaction(() => {
      for (const { key } of missing.all()) this.add(key, secretStore.embeddedPrompt(executions.get(key)));
    });
  }
}
