import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Notifier } from '../../async/notifier.js';
import type { Engine, EngineFacts } from '../../engine/engine.js';

const RETRY_MS = 500;
const UNSAFE_RETRY_MS = 5000;

/** Knows whether the engine is there. Nothing is launched, and nothing taken for ended, while it is not. */
export class EngineHealth extends EventEmitter<{ up: []; prompt: [sandbox: string] }> {
  /** Set while the engine is up and has been reconciled with. */
  facts: EngineFacts | undefined;
  problem = 'The engine has not been reached yet.';
  /** Why no sandbox may be made, though the engine is up. */
  unsafe: string | undefined;
  /** When the engine was lost, if it had been up. */
  lostAt: number | undefined;
  /** Resolves when the first try at reaching the engine is over, whichever way it went. */
  readonly firstAttempt: Promise<void>;
  readonly #notifier = new Notifier();
  #attempted: () => void = () => undefined;
  #nextUp: Promise<void> | undefined;
  #doubted = false;

  constructor(
    private readonly engine: Engine,
    private readonly log: Logger,
  ) {
    super();
    this.firstAttempt = new Promise((resolve) => (this.#attempted = resolve));
  }

  whenUp(): Promise<void> {
    if (this.facts) return Promise.resolve();
    return (this.#nextUp ??= new Promise((resolve) => this.once('up', resolve)));
  }

  /** Asks for the engine to be checked now. */
  recheck(): void {
    this.#doubted = true;
    this.#notifier.notify();
  }

  async answers(): Promise<boolean> {
    return this.engine.connect().then(
      () => true,
      () => (this.recheck(), false),
    );
  }

  /** Runs until the signal. `reconcile` is called every `interval`, and before the engine counts as up. */
  async run(reconcile: (afterOutage: boolean) => Promise<void>, interval: number, signal: AbortSignal): Promise<void> {
    signal.addEventListener('abort', this.#notifier.notify);
    const watching = this.#watch(signal);
    while (!signal.aborted) {
      await this.#check(reconcile);
      this.#attempted();
      if (this.facts) await this.#notifier.wait(this.unsafe ? Math.min(interval, UNSAFE_RETRY_MS) : interval);
      else await this.#notifier.sleep(RETRY_MS);
    }
    await watching;
  }

  async #check(reconcile: (afterOutage: boolean) => Promise<void>): Promise<void> {
    const before = this.facts;
    try {
      const doubted = this.#doubted;
      this.#doubted = false;
      const facts = before && !doubted ? before : await this.engine.connect();
      this.unsafe = await this.engine.launchBlocker?.();
      await reconcile(!before);
      this.facts = facts;
      if (before) return;
      this.log.info({ engine: facts.description }, 'the engine is up');
      for (const warning of facts.warnings) this.log.warn(warning);
      this.#nextUp = this.lostAt = undefined;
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
        await this.engine.sandboxes.watch((name) => this.emit('prompt', name), signal).catch(() => undefined);
        this.recheck();
      }
      await sleep(100, undefined, { signal }).catch(() => undefined);
    }
  }
}
