import pLimit, { type LimitFunction } from 'p-limit';
import type { Logger } from 'pino';
import type { Engine } from '../../engine/engine.js';
import { EngineUnavailable } from '../../engine/errors.js';
import { sandboxName } from '../../engine/sandbox-name.js';
import type { Shape } from '../../engine/sandboxes.js';
import type { HookSlot } from '../lifecycle/hooks.js';
import type { EngineHealth } from '../scheduling/engine-health.js';
import { shellCommand } from './script.js';

const WAIT = shellCommand('wait.sh');

/** Makes empty sandboxes, a few at a time, and knows which are held in memory. Any other needs a record, or is swept. */
export class Sandboxes {
  readonly #held = new Set<string>();
  readonly #withWorkspace = new Set<string>();
  readonly #limit: LimitFunction;

  constructor(
    private readonly engine: Engine,
    private readonly engineHealth: Pick<EngineHealth, 'unsafe'>,
    private readonly instance: string,
    maxLaunches: number,
    private readonly log: Logger,
    private readonly hooks: HookSlot,
  ) {
    this.#limit = pLimit(maxLaunches);
  }

  /** The caller holds the sandbox until it calls `release` or `discard`. */
  async make(shape: Shape): Promise<string> {
    if (this.engineHealth.unsafe) throw new EngineUnavailable(this.engineHealth.unsafe);
    // Waiting for a large sidecar must not use up a turn that other shapes could have.
    const shared = shape.sidecars.filter(({ writable }) => !writable);
    await Promise.all(shared.map(async ({ image }) => this.engine.images.prepareSidecar?.(image)));

    const name = sandboxName(this.instance, shape.role, shape);
    this.#held.add(name);
    if (shape.keepsWorkspace) this.#withWorkspace.add(name);
    try {
      await this.#limit(async () => {
        await this.engine.sandboxes.create(name, shape, WAIT);
        await this.hooks.current?.sandboxCreated(shape);
      });
      return name;
    } catch (error) {
      void this.discard(name);
      throw error;
    }
  }

  holds(name: string): boolean {
    return this.#held.has(name);
  }

  release(name: string): void {
    this.#held.delete(name);
    this.#withWorkspace.delete(name);
  }

  /** Never fails: what cannot be removed now is an orphan, and is swept later. */
  async discard(name: string): Promise<void> {
    this.#held.add(name);
    await this.engine.sandboxes
      .remove(name)
      .then(() => (this.#withWorkspace.has(name) ? this.engine.workspaces.remove(name) : undefined))
      .catch((err: unknown) => this.log.debug({ err, sandbox: name }, 'left to the sweep'));
    this.release(name);
  }
}
