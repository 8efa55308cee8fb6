import { LRUCache } from 'lru-cache';
import { KeyedLock } from '../../async/keyed-lock.js';
import type { Launch } from '../../runs/lifecycle/hooks.js';
import { type Execution, idsOf } from '../../runs/store/execution.js';
import { environmentOf } from '../../warp/cli.js';
import type { BaselineStore } from '../../workspaces/baseline-store.js';
import {
  type Baseline,
  emptyBaseline,
  type FileStates,
  observe,
  startFolderOf,
  statesOf,
  withCheckOutputs,
  withNewRepositories,
} from '../../workspaces/baseline.js';
import type { DigestCache } from '../../workspaces/file-reader.js';
import { type Snapshot, takeSnapshot } from '../../workspaces/snapshot.js';
import type { NoView, WorkspaceView } from '../../workspaces/view.js';
import { WorkspaceShell, WorkspaceUnreadable } from '../../workspaces/workspace-shell.js';
import type { Enforcer, FirstHook } from '../enforcer.js';
import type { ExecutionContract } from '../execution-contracts.js';
import type { ToolCall } from '../gate/hook-events.js';
import type { ContractStores } from '../stores.js';
import type { AgentEnvironments } from './agent-environments.js';

const TIMEOUT_MS = 600_000;
/** For this long after a launch, the repositories of an agent that fires no hooks are looked for at each poll. */
const CLONING_MS = 600_000;
const MAX_CACHED_DIGESTS = 200_000;

interface Dependencies extends Pick<ContractStores, 'db' | 'engine' | 'runs' | 'log'> {
  baselines: BaselineStore;
  agentEnvironments: AgentEnvironments;
}

/** Keeps each execution's baseline, and gives views of its workspace. */
export class WorkspaceTracker implements Enforcer {
  /** A baseline is read, changed and stored by one task at a time. */
  readonly #lock = new KeyedLock<number>();
  readonly #digests = new LRUCache<number, DigestCache>({
    maxSize: MAX_CACHED_DIGESTS,
    sizeCalculation: ({ size }) => size + 100,
  });
  /** The executions whose checks are running in this process. */
  readonly #checking = new Set<number>();

  constructor(private readonly deps: Dependencies) {}

  /** If this fails the launch goes on, and all that the image came with later counts as the agent's. */
  async beforeLaunch({ execution }: ExecutionContract, sandbox: string, { args }: Launch): Promise<void> {
    const { key } = execution;
    const baseline = await this.#withShell(key, sandbox, async (shell) => {
      const launchedAt = Number(await shell.output('date', '+%s'));
      const snapshot = await this.#snapshot(key, shell);
      const outside = [...snapshot.files].filter(([, { repository }]) => !repository).map(([path]) => path);
      return observe(shell, snapshot, { ...emptyBaseline(launchedAt), fromImage: new Set(outside) });
    }).catch((err: unknown) => {
      this.deps.log.warn({ ...idsOf(execution), err }, 'cannot read the workspace before the launch');
      return emptyBaseline(Math.floor(Date.now() / 1000));
    });
    this.deps.baselines.save(key, { ...baseline, hasEnvironment: environmentOf(args) !== undefined });
  }

  /** Warp's CLI clones and sets up after the launch, so the workspace as the agent finds it is only known now. */
  async onFirstHook({ execution }: ExecutionContract, { event, processId }: FirstHook): Promise<void> {
    const { baselines, db } = this.deps;
    const { key, sandbox } = execution;
    const agentHasYetToAct = ['session_start', 'prompt', 'before_tool'].includes(event.is);
    if (!sandbox) return;
    // If several hooks come at once, none is answered before the first baseline is stored.
    await this.#lock.run(key, async () => {
      const baseline = this.#baselineOf(execution);
      if (baseline.taken !== 'launch') return;
      await this.#withShell(key, sandbox, async (shell) => {
        await this.#notePath(execution, shell, processId);
        if (!agentHasYetToAct) return;
        const snapshot = await this.#snapshot(key, shell);
        const folder = baselines.find(key) ? startFolderOf(snapshot) : baseline.folder;
        baselines.save(key, await observe(shell, snapshot, { ...baseline, taken: 'first_hook', folder }));
      }).catch((error: unknown) => {
        if (!(error instanceof WorkspaceUnreadable)) throw error;
      });
      await db.durable();
    });
  }

  /** What is written after this call may be the agent's, and so must not be taken for the output of checks. */
  async beforeTool({ execution }: ExecutionContract, call: ToolCall): Promise<undefined> {
    const { key, sandbox } = execution;
    if (!sandbox || call.kind === 'other' || !this.deps.baselines.beforeChecks(key)) return;
    this.#checking.delete(key);
    await this.inspect(execution, sandbox, () => this.deps.baselines.setBeforeChecks(key, undefined));
  }

  /** With no hook, only polls can find the repositories before the agent has had time to change their history. */
  async lookForRepositories(execution: Execution): Promise<void> {
    const { key, sandbox, state, running_at } = execution;
    const isCloning = state === 'running' && Date.now() < (running_at ?? 0) + CLONING_MS;
    if (!sandbox || !isCloning || this.#lock.isHeld(key)) return;
    const { folder, repositories: known } = this.#baselineOf(execution);
    if (folder !== undefined) return;
    await this.inspect(execution, sandbox, (view) => {
      if ('problem' in view) return;
      const { repositories: found } = view.snapshot;
      if (found.length > 0 && found.every(({ path }) => known.has(path))) this.fixFolder(key, view.snapshot);
    });
  }

  /** Decides for good where the agent started, so that a repository which it adds later does not move its checks. */
  fixFolder(key: number, snapshot: Snapshot): void {
    const { baselines } = this.deps;
    const baseline = baselines.find(key);
    if (baseline && baseline.folder === undefined)
      baselines.save(key, { ...baseline, folder: startFolderOf(snapshot) });
  }

  folderOf(execution: Execution): string | undefined {
    return this.#baselineOf(execution).folder;
  }

  /** Calls `use` with a view of the workspace. If that cannot be read, even part of the way, it is called with the cause. */
  async inspect<T>(
    execution: Execution,
    sandbox: string,
    use: (view: WorkspaceView | NoView) => T | Promise<T>,
  ): Promise<T> {
    const { key } = execution;
    try {
      return await this.#withShell(key, sandbox, async (shell) =>
        use(await this.#lock.run(key, () => this.#view(execution, shell))),
      );
    } catch (error) {
      if (!(error instanceof WorkspaceUnreadable)) throw error;
      return use({ problem: error.message });
    }
  }

  /**
   * Runs checks, and resolves to the workspace's snapshot after them. If `before` is given, what is written meanwhile
   * counts as their output, until the agent next calls a tool.
   */
  async duringChecks(
    execution: Execution,
    sandbox: string,
    before: FileStates | undefined,
    run: () => Promise<void>,
  ): Promise<Snapshot | undefined> {
    const { baselines, db } = this.deps;
    this.#checking.add(execution.key);
    baselines.setBeforeChecks(execution.key, before);
    await db.durable();
    await run().finally(() => this.#checking.delete(execution.key));
    return this.inspect(execution, sandbox, (view) => ('problem' in view ? undefined : view.snapshot));
  }

  /** Takes a snapshot, and adds to the baseline what that shows: new repositories, and the output of checks that have ended. */
  async #view(execution: Execution, shell: WorkspaceShell): Promise<WorkspaceView> {
    const { baselines, db, runs } = this.deps;
    const { key } = execution;
    const stored = this.#baselineOf(execution);
    const hasOwnProcesses = execution.state === 'running' && !runs.engineHealth.facts?.cli;
    if (stored.folder === undefined && hasOwnProcesses) await this.#notePath(execution, shell, '');
    const beforeChecks = this.#checking.has(key) ? undefined : baselines.beforeChecks(key);
    const snapshot = await this.#snapshot(key, shell);
    const lost = snapshot.unreadRepositories.find((path) => stored.repositories.has(path));
    if (lost)
      throw new WorkspaceUnreadable(`Git is missing from the sandbox, or can no longer read the repository ${lost}.`);

    const withRepositories = await withNewRepositories(shell, snapshot, stored);
    const baseline = beforeChecks
      ? withCheckOutputs(withRepositories, beforeChecks, statesOf(snapshot))
      : withRepositories;
    // Once the agent is at work, a new repository is its own, and it may remove that again.
    const isKept = ([path]: [string, unknown]): boolean => stored.folder === undefined || stored.repositories.has(path);
    const repositories = new Map([...baseline.repositories].filter(isKept));
    db.transaction(() => {
      if (baseline !== stored) baselines.save(key, { ...baseline, repositories, folder: this.folderOf(execution) });
      if (beforeChecks) baselines.setBeforeChecks(key, undefined);
    });
    return { shell, snapshot, baseline };
  }

  /** An execution that version 0.1 launched has no baseline, and its checks start in the workspace as they did then. */
  #baselineOf({ key, running_at }: Execution): Baseline {
    return this.deps.baselines.find(key) ?? { ...emptyBaseline(Math.floor((running_at ?? 0) / 1000) - 1), folder: '.' };
  }

  async #notePath(execution: Execution, shell: WorkspaceShell, processId: string): Promise<void> {
    const { agentEnvironments } = this.deps;
    agentEnvironments.notePath(
      execution,
      Buffer.from(await shell.output('environment_of', processId), 'latin1').toString(),
    );
    shell.alsoSearch(agentEnvironments.of(execution.key).get('PATH'));
  }

  async #snapshot(key: number, shell: WorkspaceShell): Promise<Snapshot> {
    const cache = this.#digests.get(key) ?? new Map<never, never>();
    // The cache is put back afterwards, so that its new size is counted.
    this.#digests.delete(key);
    return takeSnapshot(shell, cache).finally(() => cache.size > 0 && this.#digests.set(key, cache));
  }

  #withShell<T>(key: number, sandbox: string, work: (shell: WorkspaceShell) => Promise<T>): Promise<T> {
    const { agentEnvironments, engine } = this.deps;
    return WorkspaceShell.during({ engine, sandbox, timeout: TIMEOUT_MS }, (shell) => {
      shell.alsoSearch(agentEnvironments.of(key).get('PATH'));
      return work(shell);
    });
  }
}
