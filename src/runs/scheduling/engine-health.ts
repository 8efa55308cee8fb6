import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import { Notifier } from '../../async/notifier.js';
import { sleepUnlessAborted } from '../../async/timers.js';
import type { Engine, EngineFacts } from '../../engine/engine.js';

const RETRY_MS = 500;
const BLOCKED_RETRY_MS = 5000;

/** Tracks whether the engine is up. While it is down, nothing is launched and no agent is taken to have ended. */
export class EngineHealth extends EventEmitter<{ up: []; sandboxChanged: [name: string] }> {
  /** Set while the engine is up and has been reconciled with. */
  facts: EngineFacts | undefined;
  /** Why the engine is down. */
  problem = 'The engine has not been reached yet.';
  /** Why no sandbox may be made, though the engine is up. */
  launchBlocker: string | undefined;
  /** When the engine was lost, if it had been up. */
  lostAt: number | undefined;
  /** Resolves when the first try at reaching the engine is over, whichever way it went. */
  readonly firstAttempt: Promise<void>;
  readonly #notifier = new Notifier();
  #attempted: () => void = () => undefined;
  #nextUp: Promise<void> | undefined;
  #mustReconnect = false;

  constructor(
    private readonly engine: Engine,
    private readonly log: Logger,
  ) {
    super();
    this.firstAttempt = new Promise((resolve) => (this.#attempted = resolve));
  }

  whenUp(): Promise<void> {
    if (this.facts) return Promise.resolve();
    this.#nextUp ??= new Promise((resolve) => this.once('up', resolve));
    return this.#nextUp;
  }

  /** Asks for the engine to be checked now. */
  recheck(): void {
    this.#mustReconnect = true;
    this.#notifier.notify();
  }

  /** True if the engine answers right now. */
  async answers(): Promise<boolean> {
    try {
      await this.engine.connect();
      return true;
    } catch {
      this.recheck();
      return false;
    }
  }

  /** Runs until the signal. `reconcile` is called every `interval`, and before the engine counts as up. */
  async run(reconcile: (afterOutage: boolean) => Promise<void>, interval: number, signal: AbortSignal): Promise<void> {
    signal.addEventListener('abort', this.#notifier.notify);
    const watching = this.#watch(signal);
    while (!signal.aborted) {
      await this.#check(reconcile);
      this.#attempted();
      if (this.facts) await this.#notifier.wait(this.launchBlocker ? Math.min(interval, BLOCKED_RETRY_MS) : interval);
      else await this.#notifier.sleep(RETRY_MS);
    }
    await watching;
  }

  async #check(reconcile: (afterOutage: boolean) => Promise<void>): Promise<void> {
    const before = this.facts;
    try {
      const known = this.#mustReconnect ? undefined : before;
      this.#mustReconnect = false;
      const facts = known ?? (await this.engine.connect());
      this.launchBlocker = await this.engine.launchBlocker?.();
      await reconcile(!before);
      this.facts = facts;
      if (before) return;
      this.log.info({ engine: facts.description }, 'the engine is up');
      for (const warning of facts.warnings) this.log.warn(warning.join(' '));
      this.#nextUp = undefined;
      this.lostAt = undefined;
      this.emit('up');
    } catch (error) {
      const { message } = error as Error;
      if (before || message !== this.problem) this.log.warn({ cause: message }, 'the engine is down');
      if (before) this.lostAt = Date.now();
      this.facts = undefined;
      this.problem = message;
    }
  }

  async #watch(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      if (this.facts) {
        await this.engine.sandboxes.watch((name) => this.emit('sandboxChanged', name), signal).catch(() => undefined);
        this.recheck();
      }
      await sleepUnlessAborted(100, signal);
    }
  }
}
