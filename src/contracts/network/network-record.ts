import type { Blocks } from '../../proxy/protocol.js';
import type { Runtime } from '../../runs/runtime.js';
import type { Telemetry } from '../telemetry.js';

const COUNT = 'blocks.deny_network';
/** Each execution's timeline names this many targets, once each. The rest are only counted. */
const TARGETS_SHOWN = 20;

/** What became of each execution's network. Its events are the record, so all of it goes when the execution does. */
export class NetworkRecord {
  constructor(private readonly deps: { runtime: Runtime; telemetry: Telemetry }) {}

  /** What an execution was allowed, if a probe had passed when it was launched. */
  allowed(key: number): string[] | undefined {
    return this.#events<{ allowed: string[] }>(key, 'network_fenced').at(-1)?.allowed;
  }

  fenced(key: number, allowed: string[]): void {
    if (this.allowed(key)?.join() !== allowed.join())
      this.deps.runtime.executions.addEvent(key, { type: 'network_fenced', allowed });
  }

  /** Why the rule may not have held throughout. */
  lapse(key: number): string | undefined {
    return this.#events<{ cause: string }>(key, 'network_lapsed')[0]?.cause;
  }

  lapsed(key: number, cause: string): void {
    if (this.#exists(key) && !this.lapse(key))
      this.deps.runtime.executions.addEvent(key, { type: 'network_lapsed', cause });
  }

  blocks(key: number): number {
    const count = 'SELECT count FROM counts_by_execution WHERE key = ? AND name = ?';
    return this.deps.runtime.db.sql<{ count: number }>(count).get(key, COUNT)?.count ?? 0;
  }

  blocked({ key, count, targets }: Blocks): void {
    const { db, executions, secretStore } = this.deps.runtime;
    if (!this.#exists(key)) return;
    const masker = secretStore.masker(executions.get(key));
    const shown = new Set(this.#events<{ target: string }>(key, 'network_blocked').map(({ target }) => target));
    db.transaction(() => {
      this.deps.telemetry.count(COUNT, key, count);
      // A name can carry a secret, so none is shown once the secrets to mask it with are gone.
      if (!masker) return;
      for (const { target: asked, cause } of targets) {
        const target = masker.mask(asked);
        if (shown.has(target) || shown.size >= TARGETS_SHOWN) continue;
        const last = shown.add(target).size === TARGETS_SHOWN;
        executions.addEvent(key, { type: 'network_blocked', target, cause, ...(last && { last_shown: true }) });
      }
    });
  }

  #exists(key: number): boolean {
    return this.deps.runtime.executions.select('WHERE key = ?', key).length > 0;
  }

  #events<T>(key: number, type: string): T[] {
    return this.deps.runtime.db
      .sql<{ detail: string }>('SELECT detail FROM events WHERE key = ? AND type = ? ORDER BY id')
      .all(key, type)
      .map(({ detail }) => JSON.parse(detail) as T);
  }
}
