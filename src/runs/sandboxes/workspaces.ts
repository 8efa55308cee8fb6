import pLimit from 'p-limit';
import type { Settings } from '../../config/settings.js';
import { EngineUnavailable } from '../../engine/errors.js';
import type { Image } from '../../engine/images.js';
import type { Shape } from '../../engine/sandboxes.js';
import type { Core } from '../core.js';
import type { LaunchLedger } from '../lifecycle/launch-ledger.js';
import type { CapacityWaiters } from '../scheduling/capacity-waiters.js';
import type { Execution } from '../store/execution.js';
import type { Sandboxes } from './sandboxes.js';
import { limitsFor } from './shapes.js';

/** Sandboxes on kept workspaces take no slot, so only this many exist at once. */
const MAX_SANDBOXES = 4;

/** The execution never had a workspace, or no longer has one. */
export class WorkspaceGone extends Error {}

interface Dependencies extends Pick<
  Core,
  'db' | 'engine' | 'engineHealth' | 'executions' | 'secretStore' | 'images' | 'hooks'
> {
  capacityWaiters: CapacityWaiters;
  sandboxes: Sandboxes;
  ledger: LaunchLedger;
  settings: Pick<Settings, 'memory' | 'cpus' | 'sizes'>;
}

/** Keeps workspaces after their agents exit. While an execution has a hold, its workspace and its secrets stay. */
export class Workspaces {
  readonly #limit = pLimit(MAX_SANDBOXES);
  /** One entry for each call of `enter` that uses, or waits for, a sandbox on a kept workspace. */
  readonly #uses = new Set<{ key: number }>();

  constructor(private readonly deps: Dependencies) {}

  hold(key: number): void {
    this.deps.db.sql('INSERT OR REPLACE INTO holds VALUES (?, NULL)').run(key);
  }

  releaseAt(key: number, time: number): void {
    this.deps.db.sql('UPDATE holds SET expires_at = ? WHERE key = ?').run(time, key);
  }

  /** When a hold ends: Infinity if it has not been released, and undefined if there is none. */
  heldUntil(key: number): number | undefined {
    const hold = this.deps.db.sql<{ expires_at: number | null }>('SELECT expires_at FROM holds WHERE key = ?').get(key);
    return hold && (hold.expires_at ?? Infinity);
  }

  /** Calls `task` with a sandbox on the workspace: the agent's own while it runs, and afterwards a fresh one. */
  async enter<T>(key: number, task: (sandbox: string) => Promise<T>): Promise<T> {
    const { executions, capacityWaiters, sandboxes } = this.deps;
    const execution = executions.get(key);
    if (execution.state === 'running' && execution.sandbox) return task(execution.sandbox);
    const use = { key };
    this.#uses.add(use);
    try {
      return await this.#limit(async () => {
        const shape = await this.#shapeOn(execution);
        const stopWaiting = capacityWaiters.add(execution);
        const sandbox = await sandboxes.make(shape).finally(stopWaiting);
        return task(sandbox).finally(() => sandboxes.discard(sandbox));
      });
    } finally {
      this.#uses.delete(use);
    }
  }

  /** Ends the holds that have expired, once their executions have no sandbox left. */
  async expire(): Promise<void> {
    const { db, engine, executions, engineHealth, secretStore } = this.deps;
    if (!engineHealth.facts) return;
    for (const execution of executions.withExpiredHold()) {
      if ([...this.#uses].some(({ key }) => key === execution.key)) continue;
      db.transaction(() => {
        secretStore.erase(execution);
        executions.update(execution, { workspace: null });
        db.sql('DELETE FROM holds WHERE key = ?').run(execution.key);
      });
      if (!execution.workspace) continue;
      await db.durable();
      // If this fails, `sweep` removes the workspace later.
      await engine.workspaces.remove(execution.workspace);
    }
  }

  /** Removes the workspaces that no execution and no sandbox has. */
  async sweep(): Promise<void> {
    const { engine, executions, ledger, sandboxes } = this.deps;
    for (const name of await engine.workspaces.list()) {
      const isInUse = executions.ownsWorkspace(name) || sandboxes.isReserved(name) || ledger.strays.has(name);
      if (!isInUse) await engine.workspaces.remove(name);
    }
  }

  async #shapeOn(execution: Execution): Promise<Shape> {
    const { engine, hooks, images, engineHealth, settings } = this.deps;
    const { workspace, spec, running_at } = execution;
    await engineHealth.firstAttempt;
    const { facts } = engineHealth;
    if (running_at === null) throw new WorkspaceGone('The agent has not been launched.');
    if (!facts) throw new EngineUnavailable(engineHealth.problem);
    if (!workspace || !(await engine.workspaces.list()).includes(workspace))
      throw new WorkspaceGone('Its workspace has been removed.');

    const imageThatRan = async (name: string, index: number): Promise<Image> => {
      const id = execution.images?.[index]?.id;
      return (id && (await engine.images.find(id))) || (await images.resolve(name)).image;
    };
    const sidecars = spec.sidecars.map(async ({ image, mount_path: path, read_write: writable }, index) => ({
      image: await imageThatRan(image, index + 1),
      path,
      writable,
    }));
    const [image, mounted] = await Promise.all([imageThatRan(spec.image, 0), Promise.all(sidecars)]);
    const { offline } = hooks.addToShape(execution);
    return {
      role: 'agent',
      image,
      sidecars: mounted,
      ...limitsFor(spec, settings, facts.memory),
      offline,
      workspaceOf: workspace,
    };
  }
}
