import type { Cipher } from '../../db/cipher.js';
import type { Database } from '../../db/database.js';
import type { RunCredentials } from '../../warp/api.js';
import type { Execution } from '../store/execution.js';
import { Masker } from './masker.js';
import { type Secrets, secretValues } from './secret-values.js';

/** A longer prompt is masked at once and kept apart, so that it is written once and a launch need not open it. */
export const LONG_PROMPT = 64 * 1024;

/** One of the two is empty. */
export interface Prompt {
  short: string;
  masked: string;
}

/**
 * Keeps each execution's secrets sealed, until it is finished. What is sealed is a line of JSON, and then a short prompt.
 */
export class SecretStore {
  readonly #operator: Secrets['env'];

  constructor(
    private readonly db: Database,
    private readonly cipher: Cipher,
    operatorEnvironment: Record<string, string>,
  ) {
    this.#operator = Object.entries(operatorEnvironment);
  }

  keep(key: number, secrets: Secrets, prompt: Prompt): void {
    this.db.sql('INSERT INTO secrets VALUES (?, ?)').run(key, this.#close(secrets, prompt.short));
    this.keepMasked(key, prompt.masked);
  }

  /** The first prompt that is kept for an execution stands. */
  keepMasked(key: number, masked: string): void {
    const insert = 'INSERT OR IGNORE INTO prompts (key, masked) SELECT key, ? FROM executions WHERE key = ?';
    if (masked) this.db.sql(insert).run(masked, key);
  }

  /** Gives a repeat's long prompt to an unfinished execution that has none. */
  fillPrompt(key: number, masked: string): void {
    if (masked && this.#open(key)?.prompt === '') this.keepMasked(key, masked);
  }

  has(key: number): boolean {
    return this.db.sql('SELECT 1 FROM secrets WHERE key = ?').get(key) !== undefined;
  }

  /** Undefined once erased, or after the key was lost. */
  open(key: number): Secrets | undefined {
    const kept = this.#open(key);
    return kept && (JSON.parse(kept.json) as Secrets);
  }

  /** Remembers the operator's variables that an agent is being launched with. */
  launched(key: number, secrets: Secrets): void {
    if (this.#operator.length === 0) return;
    const sealed = this.#close({ ...secrets, operator: this.#operator }, this.#open(key)?.prompt ?? '');
    this.db.sql('UPDATE secrets SET sealed = ? WHERE key = ?').run(sealed, key);
  }

  /** The agent's variables: the run's ids where it has none, then its own, then the operator's. */
  environment({ run_id, spec }: Execution, secrets: Secrets): Map<string, string> {
    const ids = { OZ_RUN_ID: run_id, WARP_RUN_ID: run_id, WARP_SERVER_ROOT_URL: spec.server_url };
    return new Map([...Object.entries(ids), ...secrets.env, ...this.#operator]);
  }

  credentials(execution: Execution): RunCredentials | undefined {
    const secrets = this.open(execution.key);
    const { run_id: runId, spec } = execution;
    return secrets && { runId, serverUrl: spec.server_url, env: this.environment(execution, secrets) };
  }

  masker({ key, run_id, spec }: Execution): Masker | undefined {
    const secrets = this.open(key);
    // The agent has the operator's variables as they were at its launch, and a check has them as they are now.
    const operator = [...this.#operator, ...(secrets?.operator ?? [])];
    return secrets && new Masker(secretValues({ ...secrets, operator }, [run_id, spec.server_url]));
  }

  /** The prompt, masked. */
  prompt(execution: Execution): string {
    const row = this.db.sql<{ masked: string }>('SELECT masked FROM prompts WHERE key = ?').get(execution.key);
    return row?.masked ?? this.#shortPrompt(execution);
  }

  erase(execution: Execution): void {
    const { key } = execution;
    this.db.transaction(() => {
      this.keepMasked(key, this.#shortPrompt(execution));
      this.db.sql('UPDATE logs SET checkpoint = NULL WHERE key = ?').run(key);
      this.db.sql('DELETE FROM secrets WHERE key = ?').run(key);
    });
  }

  #shortPrompt(execution: Execution): string {
    const prompt = this.#open(execution.key)?.prompt;
    return (prompt && this.masker(execution)?.mask(prompt)) ?? '';
  }

  #close(secrets: Secrets, prompt: string): Buffer {
    return this.cipher.encrypt(`${JSON.stringify(secrets)}\n${prompt}`);
  }

  #open(key: number): { json: string; prompt: string } | undefined {
    const row = this.db.sql<{ sealed: Buffer }>('SELECT sealed FROM secrets WHERE key = ?').get(key);
    if (!row) return undefined;
    const text = this.cipher.decrypt(row.sealed);
    const [json = ''] = text.split('\n', 1);
    return { json, prompt: text.slice(json.length + 1) };
  }
}
