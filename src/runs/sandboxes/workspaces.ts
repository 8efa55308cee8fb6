import pLimit from 'p-limit';
import { KeyedLock } from '../../async/keyed-lock.js';
import type { Settings } from '../../config/settings.js';
import type { EngineFacts } from '../../engine/engine.js';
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

/** A running sandbox on an execution's workspace. */
export interface Place {
  sandbox: string;
  /** It was made from the image, and lacks what the agent's own had outside the workspace. */
  isFresh: boolean;
}

interface Dependencies extends Pick<
  Core,
  'db' | 'engine' | 'engineHealth' | 'executions' | 'secretStore' | 'images' | 'hooks'
> {
  capacityWaiters: CapacityWaiters;
  sandboxes: Sandboxes;
  ledger: LaunchLedger;
  settings: Pick<Settings, 'memory' | 'cpus' | 'sizes' | 'keep_failed'>;
}

/** Keeps workspaces after their agents exit. While an execution has a hold, its workspace and its secrets stay. */
export class Workspaces {
  readonly #limit = pLimit(MAX_SANDBOXES);
  /** A kept workspace has one user at a time. */
  readonly #users = new KeyedLock<number>();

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

  /**
   * Calls `task` with a sandbox on the workspace. That is the agent's own while it runs. Afterwards it is the same one,
   * started again with nothing running in it, or a fresh one where the engine cannot do that.
   */
  async enter<T>(key: number, task: (place: Place) => Promise<T>): Promise<T> {
    const { state, sandbox } = this.deps.executions.get(key);
    if (state === 'running' && sandbox) return task({ sandbox, isFresh: false });
    return this.#users.run(key, () => this.#limit(() => this.#enterKept(key, task)));
  }

  /** Removes a finished execution's sandbox, unless it is being kept, and then its workspace, if its hold has expired. */
  async cleanUp(execution: Execution): Promise<void> {
    if ((await this.#removeSandbox(execution)) && this.heldUntil(execution.key) !== undefined) await this.expire();
  }

  /** Removes an execution's sandbox and workspace now, whatever holds them. It needs no room on the disk. */
  async discard(execution: Execution): Promise<void> {
    const { engine, executions } = this.deps;
    const { key, sandbox, workspace } = execution;
    if (sandbox) await engine.sandboxes.remove(sandbox);
    if (!workspace) return;
    await engine.workspaces.remove(workspace);
    executions.updateOrDefer(executions.get(key), { workspace: null });
  }

  /** A crash can leave a sandbox running that was started again for a task. */
  async stopIfUnused(key: number, sandbox: string): Promise<void> {
    const wasStartedAgain = this.deps.engine.sandboxes.restart !== undefined && this.heldUntil(key) !== undefined;
    if (wasStartedAgain && !this.#users.isHeld(key)) await this.#users.run(key, () => this.#stop(sandbox));
  }

  /** Ends the holds that have expired, once their executions have no sandbox left. */
  async expire(): Promise<void> {
    const { db, engine, executions, engineHealth, secretStore } = this.deps;
    if (!engineHealth.facts) return;
    for (const execution of executions.withExpiredHold()) {
      if (!(await this.#removeSandbox(execution)) || this.#users.isHeld(execution.key)) continue;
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

  /** Resolves to false if the sandbox must stay. */
  async #removeSandbox(execution: Execution): Promise<boolean> {
    const { db, engine, executions, ledger, settings } = this.deps;
    const { key, sandbox, failure, finished_at, running_at, reporting_at } = execution;
    if (!sandbox) return true;
    const isHeld = (this.heldUntil(key) ?? 0) > Date.now() || this.#users.isHeld(key);
    if (isHeld && running_at !== null && engine.sandboxes.restart) return false;
    if (failure && Date.now() < (finished_at ?? 0) + settings.keep_failed) return false;
    // The sandbox proves that this execution ran, so it stays until the database and the ledger both say so.
    await Promise.all([db.durable(), ledger.publishedSince(running_at ?? reporting_at ?? 0)]);
    await engine.sandboxes.remove(sandbox);
    executions.update(execution, { sandbox: null });
    return true;
  }

  async #enterKept<T>(key: number, task: (place: Place) => Promise<T>): Promise<T> {
    const { capacityWaiters, db, executions, sandboxes } = this.deps;
    const execution = executions.get(key);
    const { facts, workspace } = await this.#find(execution);
    // A restart erases the sandbox's exit status, so the record of that exit must be on disk first.
    await db.durable();
    const { sandbox: own } = execution;
    if (own && (await sandboxes.restart(own, this.deps.hooks.addToShape(execution)))) {
      return task({ sandbox: own, isFresh: false }).finally(() => this.#stop(own));
    }
    const shape = await this.#shapeOn(execution, workspace, facts);
    const stopWaiting = capacityWaiters.add(execution);
    const sandbox = await sandboxes.make(shape).finally(stopWaiting);
    // An engine that runs the CLI directly has no images, so every sandbox sees what was installed.
    return task({ sandbox, isFresh: !facts.cli }).finally(() => sandboxes.discard(sandbox));
  }

  /** If this fails, the reconciler tries again. */
  #stop(sandbox: string): Promise<void> {
    return this.deps.engine.sandboxes.signal(sandbox, 'SIGKILL').catch(() => undefined);
  }

  async #find({ workspace, running_at }: Execution): Promise<{ workspace: string; facts: EngineFacts }> {
    const { engine, engineHealth } = this.deps;
    await engineHealth.firstAttempt;
    const { facts } = engineHealth;
    if (running_at === null) throw new WorkspaceGone('The agent has not been launched.');
    if (!facts) throw new EngineUnavailable(engineHealth.problem);
    if (!workspace || !(await engine.workspaces.list()).includes(workspace))
      throw new WorkspaceGone('Its workspace has been removed.');
    return { workspace, facts };
  }

  async #shapeOn(execution: Execution, workspace: string, facts: EngineFacts): Promise<Shape> {
    const { engine, hooks, images, settings } = this.deps;
    const { spec } = execution;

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
