import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import { Notifier } from '../../async/notifier.js';
import { sleepUnlessAborted, steadyNow, within } from '../../async/timers.js';
import type { Engine, EngineFacts } from '../../engine/engine.js';

const RETRY_MS = 500;
const BLOCKED_RETRY_MS = 5000;
const PING_INTERVAL_MS = 2000;
const PING_TIMEOUT_MS = 8000;

/** Tracks whether the engine is up. While it is down, nothing is launched and no agent is taken to have ended. */
export class EngineHealth extends EventEmitter<{ up: []; sandboxChanged: [name: string] }> {
  /** Set while the engine is up and has been reconciled with. */
  facts: EngineFacts | undefined;
  /** The facts from the last connection, whether or not the engine is up. */
  lastFacts: EngineFacts | undefined;
  /** Why the engine is down. */
  problem = 'The engine has not been reached yet.';
  /** Why no sandbox may be made, though the engine is up. */
  launchBlocker: string | undefined;
  /** When the engine last came up, by the system's clock. */
  upSince = 0;
  /** When the engine was lost, by `steadyNow`, if it had been up. */
  lostAt: number | undefined;
  /** Resolves when the first try at reaching the engine is over, whichever way it went. */
  get firstAttempt(): Promise<unknown> {
    return this.#firstAttempt.promise;
  }
  readonly #firstAttempt = Promise.withResolvers<undefined>();
  readonly #notifier = new Notifier();
  #nextUp: Promise<void> | undefined;
  #mustReconnect = false;

  constructor(
    private readonly engine: Engine,
    private readonly log: Logger,
  ) {
    super();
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
    const watching = Promise.all([this.#watch(signal), this.#ping(signal)]);
    while (!signal.aborted) {
      await this.#check(reconcile);
      this.#firstAttempt.resolve(undefined);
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
      this.lastFacts = facts;
      this.launchBlocker = await this.engine.launchBlocker?.();
      await reconcile(!before);
      // A ping may have failed while this check was waiting for the engine.
      const wasUp = this.facts !== undefined;
      this.facts = facts;
      if (wasUp) return;
      this.upSince = Date.now();
      this.log.info({ engine: facts.description }, 'the engine is up');
      for (const warning of facts.warnings) this.log.warn(warning.join(' '));
      this.#nextUp = undefined;
      this.lostAt = undefined;
      this.emit('up');
    } catch (error) {
      this.#markDown((error as Error).message);
    }
  }

  #markDown(problem: string): void {
    if (this.facts || problem !== this.problem) this.log.warn({ cause: problem }, 'the engine is down');
    if (this.facts) this.lostAt = steadyNow();
    this.facts = undefined;
    this.problem = problem;
  }

  /** Other calls may take minutes on a sound engine, so only a ping shows soon that it hangs. */
  async #ping(signal: AbortSignal): Promise<void> {
    while (this.engine.ping && !signal.aborted) {
      if (this.facts) {
        const answer = this.engine.ping().then(
          () => 'answered',
          () => 'failed',
        );
        const result = await within(PING_TIMEOUT_MS, answer);
        if (result === undefined) this.#markDown(`The engine has not answered for ${PING_TIMEOUT_MS / 1000} seconds.`);
        if (result !== 'answered') this.recheck();
      }
      await sleepUnlessAborted(PING_INTERVAL_MS, signal);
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
