import { hash } from 'node:crypto';
import type { Cipher } from '../../db/cipher.js';
import type { Database } from '../../db/database.js';
import type { RunCredentials } from '../../warp/api.js';
import type { Execution } from '../store/execution.js';
import type { Prompts } from '../store/prompts.js';
import { Masker } from './masker.js';
import { type EnvironmentSettings, type OperatorVariable, operatorVariables } from './operator-variables.js';
import { looksSecret, type Secrets, secretValues } from './secret-values.js';

/** Keeps each execution's secrets encrypted, until it is finished and has no hold. The first line of each is JSON. */
export class SecretStore {
  readonly #operatorEnv: OperatorVariable[];
  /** While an execution's log is being copied with a masker, its hooks share that one rather than build their own. */
  readonly #maskers = new Map<number, { secretsHash: string; masker: WeakRef<Masker> }>();

  constructor(
    private readonly db: Database,
    private readonly cipher: Cipher,
    private readonly prompts: Prompts,
    private readonly settings: EnvironmentSettings,
  ) {
    this.#operatorEnv = operatorVariables(settings);
  }

  add(key: number, secrets: Secrets): void {
    this.db.sql('INSERT INTO secrets VALUES (?, ?)').run(key, this.#encrypt(secrets));
  }

  has(key: number): boolean {
    return this.db.sql('SELECT 1 FROM secrets WHERE key = ?').get(key) !== undefined;
  }

  /** Returns undefined once the secrets are erased, or if the encryption key was lost. */
  find(key: number): Secrets | undefined {
    const [json] = this.#decrypt(key)?.split('\n', 1) ?? [];
    return json ? (JSON.parse(json) as Secrets) : undefined;
  }

  /** Stores the operator's variables as they are at the launch, so that they are still masked if the settings change. */
  recordLaunch(execution: Execution, secrets: Secrets): void {
    if (this.#operatorEnv.length > 0) this.#replace(execution, { ...secrets, operator: this.#operatorEnv });
  }

  /** From now on, masks those of the variables that look like secrets. */
  alsoMask(execution: Execution, variables: Secrets['env']): void {
    const secrets = this.find(execution.key);
    const found = variables.filter(looksSecret);
    if (secrets && found.length > 0) this.#replace(execution, { ...secrets, found });
  }

  /** The agent's variables. The dispatch's override the run's ids, and the operator's override both. */
  environment({ run_id, spec }: Execution, secrets: Secrets): Map<string, string> {
    const ids = { OZ_RUN_ID: run_id, WARP_RUN_ID: run_id, WARP_SERVER_ROOT_URL: spec.server_url };
    return new Map([...Object.entries(ids), ...secrets.env, ...Object.entries(this.settings.environment)]);
  }

  credentials(execution: Execution): RunCredentials | undefined {
    const secrets = this.find(execution.key);
    const { run_id: runId, spec } = execution;
    return secrets && { runId, serverUrl: spec.server_url, env: this.environment(execution, secrets) };
  }

  masker({ key, run_id, spec }: Execution): Masker | undefined {
    const secrets = this.find(key);
    if (!secrets) return undefined;
    const secretsHash = hash('sha256', JSON.stringify(secrets));
    const last = this.#maskers.get(key);
    const shared = last?.secretsHash === secretsHash ? last.masker.deref() : undefined;
    if (shared) return shared;

    // The agent has the operator's variables as they were at its launch, and a check has them as they are now.
    const operator = [...this.#operatorEnv, ...(secrets.operator ?? [])];
    const masker = new Masker(secretValues({ ...secrets, operator }, [run_id, spec.server_url]));
    this.#maskers.set(key, { secretsHash, masker: new WeakRef(masker) });
    return masker;
  }

  /** Version 0.1 stored a short prompt here, after the line of JSON. This returns such a prompt, masked. */
  embeddedPrompt(execution: Execution): string {
    const text = this.#decrypt(execution.key) ?? '';
    return this.masker(execution)?.mask(text.slice(text.indexOf('\n') + 1)) ?? '';
  }

  /** The log's resume point goes too, because it can hold the start of a secret. */
  erase(execution: Execution): void {
    const { key } = execution;
    this.db.transaction(() => {
      this.#moveEmbeddedPrompt(execution);
      this.db.sql('UPDATE logs SET checkpoint = NULL WHERE key = ?').run(key);
      this.db.sql('DELETE FROM secrets WHERE key = ?').run(key);
    });
    this.#maskers.delete(key);
  }

  #replace(execution: Execution, secrets: Secrets): void {
    this.#moveEmbeddedPrompt(execution);
    this.db.sql('UPDATE secrets SET sealed = ? WHERE key = ?').run(this.#encrypt(secrets), execution.key);
  }

  #moveEmbeddedPrompt(execution: Execution): void {
    if (this.prompts.find(execution.key) === undefined) this.prompts.add(execution.key, this.embeddedPrompt(execution));
  }

  #encrypt(secrets: Secrets): Buffer {
    return this.cipher.encrypt(`${JSON.stringify(secrets)}\n`);
  }

  #decrypt(key: number): string | undefined {
    const row = this.db.sql<{ sealed: Buffer }>('SELECT sealed FROM secrets WHERE key = ?').get(key);
    return row && this.cipher.decrypt(row.sealed);
  }
}
