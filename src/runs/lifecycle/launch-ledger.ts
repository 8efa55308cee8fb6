import type { Logger } from 'pino';
import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import type { Meta } from '../../db/meta.js';
import type { Engine, Ledger } from '../../engine/engine.js';
import { type Execution, tagOf } from '../store/execution.js';
import type { Executions } from '../store/executions.js';
import { failed } from './ending.js';

/** Set in a backup, to the time at which it was made. */
export const COPIED_AT = 'copied_at';

const MAYBE_RAN = failed(
  'restored',
  'The runtime was restored from a copy of its database, and this execution may have run since that was made.',
  'An agent is never started twice. Check the run at Warp, and start it again if it did not run.',
);

interface Dependencies {
  db: Database;
  meta: Meta;
  engine: Engine;
  executions: Executions;
  settings: Pick<Settings, 'run_timeout'>;
  log: Logger;
}

/**
 * Keeps an old copy of the database from running anything twice. The count of launches is published on the engine,
 * so a database with a lower count knows that it has missed some.
 */
export class LaunchLedger {
  /** Launched sandboxes of ours that the database does not know, with their tags. They are never removed. */
  readonly strays = new Map<string, string | undefined>();
  #publishedAt = 0;
  #published: number | undefined;
  #writing: Promise<void> | undefined;
  #checked = false;

  constructor(private readonly deps: Dependencies) {}

  /** Counts a launch, in the transaction that records it. */
  count({ accepted_at }: Execution): void {
    const { launches, acceptedAt } = this.#own();
    this.#store({ launches: launches + 1, acceptedAt: Math.max(acceptedAt, accepted_at) });
  }

  /** Gives an execution the stray sandbox in which it was already launched, if there is one. */
  adopt(execution: Execution): boolean {
    if (this.strays.size === 0) return false;
    const tag = tagOf(execution);
    const [sandbox] = [...this.strays].find(([, strayTag]) => strayTag === tag) ?? [];
    if (!sandbox) return false;
    const changes = {
      state: 'starting',
      sandbox,
      workspace: sandbox,
      deadline_at: Date.now() + this.deps.settings.run_timeout,
    } as const;
    return (
      this.deps.executions.update(execution, changes, { type: 'sandbox_adopted', sandbox }) &&
      this.strays.delete(sandbox)
    );
  }

  /** Once for a process, after strays have been found and before anything is launched. */
  async checkDatabase(): Promise<void> {
    if (this.#checked) return;
    const { db, engine, executions, meta, log } = this.deps;
    const own = this.#own();
    const published = await engine.ledger.read();
    // A backup on an engine with no ledger cannot know what was launched after it was made.
    const copy = meta.get(COPIED_AT) ? { ...own, acceptedAt: Number(meta.get(COPIED_AT)) } : undefined;
    const missed = published ? (published.launches > own.launches ? published : undefined) : copy;

    db.transaction(() => {
      const unlaunched =
        missed || this.strays.size > 0 ? executions.select("WHERE state IN ('queued', 'starting')") : [];
      for (const execution of unlaunched) {
        if (this.adopt(execution) || execution.sandbox) continue;
        if (missed && execution.accepted_at <= missed.acceptedAt) executions.end(execution, MAYBE_RAN);
      }
      if (missed) this.#store(missed);
      meta.delete(COPIED_AT);
    });
    if (missed) log.warn('the database is an old copy: executions that may have run since are failed, not launched');
    this.#checked = true;
  }

  /** Resolves once the engine's ledger has every launch up to the time given. */
  async publishedSince(time: number): Promise<void> {
    // A write that is under way may have begun too early, and the one after it cannot have.
    for (let round = 0; round < 2 && this.#publishedAt <= time; round++) await this.publish();
  }

  /** Writes the ledger if it has changed, or `again` in case it was pruned. */
  publish(again = false): Promise<void> {
    return (this.#writing ??= this.#write(again).finally(() => (this.#writing = undefined)));
  }

  async #write(again: boolean): Promise<void> {
    if (!this.#checked) throw new Error("The engine's ledger has not been read yet.");
    const at = Date.now();
    const ledger = this.#own();
    // Were the count undone by a power cut, the engine's would be ahead, and this database taken for an old copy.
    await this.deps.db.durable();
    if (ledger.launches > 0 && (again || ledger.launches !== this.#published))
      await this.deps.engine.ledger.write(ledger);
    this.#published = ledger.launches;
    this.#publishedAt = at;
  }

  #own(): Ledger {
    return JSON.parse(this.deps.meta.get('ledger') ?? '{"launches":0,"acceptedAt":0}') as Ledger;
  }

  #store(ledger: Ledger): void {
    this.deps.meta.set('ledger', JSON.stringify(ledger));
  }
}
