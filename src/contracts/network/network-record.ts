import type { Blocks } from '../../proxy/protocol.js';
import type { ContractStores } from '../stores.js';

const COUNT = 'blocks.deny_network';
/** Each execution's timeline names this many targets, once each. The rest are only counted. */
const TARGETS_SHOWN = 20;

type Dependencies = Pick<ContractStores, 'db' | 'runs' | 'telemetry'>;

/** Records what each execution's network allowed and blocked. The record is kept in the execution's events. */
export class NetworkRecord {
  constructor(private readonly deps: Dependencies) {}

  /** What an execution was allowed, if a probe had passed when it was launched. */
  allowed(key: number): string[] | undefined {
    return this.deps.runs.events.detailsOf(key, 'network_fenced').at(-1)?.allowed;
  }

  recordAllowed(key: number, allowed: string[]): void {
    if (this.allowed(key)?.join() !== allowed.join())
      this.deps.runs.executions.addEvent(key, { type: 'network_fenced', allowed });
  }

  /** Why the rule may not have held throughout. */
  lapse(key: number): string | undefined {
    return this.deps.runs.events.detailsOf(key, 'network_lapsed')[0]?.cause;
  }

  recordLapse(key: number, cause: string): void {
    if (this.deps.runs.executions.findByKey(key) && !this.lapse(key))
      this.deps.runs.executions.addEvent(key, { type: 'network_lapsed', cause });
  }

  blockCount(key: number): number {
    const count = 'SELECT count FROM counts_by_execution WHERE key = ? AND name = ?';
    return this.deps.db.sql<{ count: number }>(count).get(key, COUNT)?.count ?? 0;
  }

  recordBlocks({ key, count, targets }: Blocks): void {
    const { executions, events, secretStore } = this.deps.runs;
    const execution = executions.findByKey(key);
    if (!execution) return;
    const masker = secretStore.masker(execution);
    const shown = new Set(events.detailsOf(key, 'network_blocked').map(({ target }) => target));
    this.deps.db.transaction(() => {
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
}
