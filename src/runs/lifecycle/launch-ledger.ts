import type { Settings } from '../../config/settings.js';
import type { Ledger } from '../../engine/engine.js';
import type { Core } from '../core.js';
import { type Execution, tagOf } from '../store/execution.js';
import { failed } from './ending.js';

/** Set in a backup, to the time at which it was made. */
export const COPIED_AT = 'copied_at';

const MAYBE_RAN = failed(
  'restored',
  'The runtime was restored from a copy of its database, and this execution may have run since that was made.',
  'An agent is never started twice. Check the run at Warp, and start it again if it did not run.',
);

interface Dependencies extends Pick<Core, 'db' | 'meta' | 'engine' | 'executions' | 'log'> {
  settings: Pick<Settings, 'run_timeout'>;
}

/**
 * Keeps an old copy of the database from running anything twice. The count of launches is published on the engine,
 * so a database with a lower count knows that it has missed some.
 */
export class LaunchLedger {
  /** Launched sandboxes that the database does not know, each with its execution's tag. They are never removed. */
  readonly strays = new Map<string, string | undefined>();
  #publishedAt = 0;
  #publishedLaunches: number | undefined;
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
    const adopted = this.deps.executions.update(execution, changes, { type: 'sandbox_adopted', sandbox });
    if (adopted) this.strays.delete(sandbox);
    return adopted;
  }

  /**
   * Fails the executions that an old copy of the database might otherwise run again. Only the first call does anything.
   * The reconciler makes it once it has found the strays, and before the engine counts as up.
   */
  async checkDatabase(): Promise<void> {
    if (this.#checked) return;
    const { db, engine, executions, meta, log } = this.deps;
    const missed = this.#missedLaunches(await engine.ledger.read());

    db.transaction(() => {
      const unlaunched = missed || this.strays.size > 0 ? executions.inStates('queued', 'starting') : [];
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
    // A write that is under way may have begun before that time, so a second one may be needed.
    for (let round = 0; round < 2 && this.#publishedAt <= time; round++) await this.publish();
  }

  /** Writes the ledger to the engine. It rejects until `checkDatabase` has read what the engine had before. */
  publish({ evenIfUnchanged = false } = {}): Promise<void> {
    this.#writing ??= this.#write(evenIfUnchanged).finally(() => (this.#writing = undefined));
    return this.#writing;
  }

  /** Returns the ledger as it should be, if this database may have missed some launches. */
  #missedLaunches(published: Ledger | undefined): Ledger | undefined {
    const own = this.#own();
    if (published) return published.launches > own.launches ? published : undefined;
    // A backup on an engine with no ledger cannot know what was launched after it was made.
    const copiedAt = this.deps.meta.get(COPIED_AT);
    return copiedAt ? { ...own, acceptedAt: Number(copiedAt) } : undefined;
  }

  async #write(evenIfUnchanged: boolean): Promise<void> {
    if (!this.#checked) throw new Error("The engine's ledger has not been read yet.");
    const at = Date.now();
    const ledger = this.#own();
    // If a power cut undid the count, the engine's would be ahead, and this database would be taken for an old copy.
    await this.deps.db.durable();
    if (ledger.launches > 0 && (evenIfUnchanged || ledger.launches !== this.#publishedLaunches))
      await this.deps.engine.ledger.write(ledger);
    this.#publishedLaunches = ledger.launches;
    this.#publishedAt = at;
  }

  #own(): Ledger {
    return JSON.parse(this.deps.meta.get('ledger') ?? '{"launches":0,"acceptedAt":0}') as Ledger;
  }

  #store(ledger: Ledger): void {
    this.deps.meta.set('ledger', JSON.stringify(ledger));
  }
}
