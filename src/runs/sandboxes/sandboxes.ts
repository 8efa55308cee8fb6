import pLimit, { type LimitFunction } from 'p-limit';
import type { Settings } from '../../config/settings.js';
import { EngineUnavailable } from '../../engine/errors.js';
import { sandboxName } from '../../engine/sandbox-name.js';
import type { Shape } from '../../engine/sandboxes.js';
import { formatSize } from '../../text/size.js';
import type { Core } from '../core.js';
import { freeSpace } from '../disk/free-space.js';
import { shellCommand } from './script.js';
import type { ShapeAdditions } from './shape-request.js';

const WAIT = shellCommand('wait.sh');

interface Dependencies extends Pick<Core, 'engine' | 'engineHealth' | 'instance' | 'hooks' | 'log'> {
  settings: Pick<Settings, 'max_launches' | 'min_free_space' | 'data_dir'>;
}

/**
 * Makes empty sandboxes, a few at a time. The reconciler removes any sandbox that is neither reserved here nor recorded
 * on an execution.
 */
export class Sandboxes {
  readonly #reserved = new Set<string>();
  readonly #withWorkspace = new Set<string>();
  readonly #limit: LimitFunction;
  /** Copying a workspace can take long, so those sandboxes wait in a line of their own, and delay no other. */
  readonly #copyLimit: LimitFunction;

  constructor(private readonly deps: Dependencies) {
    this.#limit = pLimit(deps.settings.max_launches);
    this.#copyLimit = pLimit(deps.settings.max_launches);
  }

  /** The sandbox is reserved until the caller calls `release` or `discard`. `signal` removes it while it is being made. */
  async make(shape: Shape, signal?: AbortSignal): Promise<string> {
    const { engine, engineHealth, hooks, instance } = this.deps;
    if (engineHealth.launchBlocker) throw new EngineUnavailable(engineHealth.launchBlocker);
    // This comes before the limit, so that a large sidecar does not delay the sandboxes of other shapes.
    const shared = shape.sidecars.filter(({ writable }) => !writable);
    await Promise.all(shared.map(async ({ image }) => engine.images.prepareSidecar?.(image)));

    const name = sandboxName(instance, shape.role, shape);
    this.#reserved.add(name);
    if (shape.keepsWorkspace) this.#withWorkspace.add(name);
    const giveUp = (): void => void this.deps.engine.sandboxes.remove(name).catch(() => undefined);
    signal?.addEventListener('abort', giveUp);
    const limit = shape.copiedWorkspace === undefined ? this.#limit : this.#copyLimit;
    try {
      await limit(async () => {
        signal?.throwIfAborted();
        this.#checkRoomFor(shape);
        await engine.sandboxes.create(name, shape, WAIT);
        await hooks.afterCreate(shape);
      });
      return name;
    } catch (error) {
      void this.discard(name);
      throw error;
    } finally {
      signal?.removeEventListener('abort', giveUp);
    }
  }

  /** Starts a stopped sandbox again. Resolves to false if the engine cannot. */
  async restart(name: string, additions: ShapeAdditions): Promise<boolean> {
    const { engine, engineHealth, hooks } = this.deps;
    if (engineHealth.launchBlocker) throw new EngineUnavailable(engineHealth.launchBlocker);
    if (!(await engine.sandboxes.restart?.(name))) return false;
    await hooks.afterCreate(additions);
    return true;
  }

  reserved(): string[] {
    return [...this.#reserved];
  }

  isReserved(name: string): boolean {
    return this.#reserved.has(name);
  }

  release(name: string): void {
    this.#reserved.delete(name);
    this.#withWorkspace.delete(name);
  }

  /** This never rejects. A sandbox that cannot be removed now is left to the reconciler. */
  async discard(name: string): Promise<void> {
    const { engine, log } = this.deps;
    this.#reserved.add(name);
    try {
      await engine.sandboxes.remove(name);
      if (this.#withWorkspace.has(name)) await engine.workspaces.remove(name);
    } catch (err) {
      log.debug({ err, sandbox: name }, 'left to the sweep');
    }
    this.release(name);
  }

  /** No copy may bring the disk near `min_free_space`, where every launch would wait. */
  #checkRoomFor({ copiedWorkspace }: Shape): void {
    if (copiedWorkspace === undefined) return;
    const { engineHealth, settings } = this.deps;
    const needed = 2 * settings.min_free_space + copiedWorkspace * this.#copyLimit.activeCount;
    if (freeSpace(engineHealth.facts?.storagePath ?? settings.data_dir) < needed)
      throw new Error(`A copy of the workspace needs ${formatSize(needed)} free on the disk.`);
  }
}
