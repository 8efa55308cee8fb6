import type { KeyedLock } from '../async/keyed-lock.js';
import { steadyNow, within } from '../async/timers.js';
import { isStorageFailure } from '../db/database.js';
import { EngineUnavailable, LaunchError } from '../engine/errors.js';
import type { Feature } from '../runs/feature.js';
import { WorkspaceGone } from '../runs/sandboxes/workspaces.js';
import { PeriodicTasks } from '../runs/scheduling/periodic-tasks.js';
import type { NewEvent } from '../runs/store/events.js';
import { idsOf } from '../runs/store/execution.js';
import { Checkpointer, type Restored } from '../workspaces/checkpoints/checkpointer.js';
import { CHECKPOINT_PROGRAM } from '../workspaces/checkpoints/program.js';
import type { Checkpoint, CheckpointStore } from '../workspaces/checkpoints/store.js';
import type { CheckpointCause } from '../workspaces/checkpoints/summary.js';
import { CheckpointFailed, type Entry } from '../workspaces/checkpoints/tree.js';
import { ShellSession } from '../workspaces/shell-session.js';
import { Conflict } from './conflict.js';
import type { Enforcer } from './enforcer.js';
import type { ExecutionContract } from './execution-contracts.js';
import type { GateStore } from './gate/gate-store.js';
import type { ToolCall } from './gate/hook-events.js';
import { riskOf } from './rules/risk.js';
import type { ContractStores } from './stores.js';

const TOO_SLOW = CHECKPOINT_PROGRAM.tooSlow;
const NOT_TAKEN = 'No checkpoint was taken.';
const NOT_RESTORED = 'The checkpoint was not restored.';

function causeOf(error: unknown): string | undefined {
  if (isStorageFailure(error)) return "The runtime's disk is full or failing.";
  const explained = [CheckpointFailed, WorkspaceGone, EngineUnavailable, LaunchError];
  return explained.some((kind) => error instanceof kind) ? (error as Error).message : undefined;
}

interface Dependencies extends Pick<
  ContractStores,
  'db' | 'runs' | 'engine' | 'executionContracts' | 'telemetry' | 'settings' | 'log'
> {
  checkpointStore: CheckpointStore;
  gateStore: GateStore;
  verifying: Pick<KeyedLock<number>, 'isHeld'>;
}

/** Calls a task with a sandbox on the workspace. */
type Enter = <T>(task: (sandbox: string) => Promise<T>) => Promise<T>;

/** Decides when checkpoints are taken and restored, and records that in the run's events, counts and verdict. */
export class Checkpoints implements Enforcer, Feature {
  readonly #tasks: PeriodicTasks;

  constructor(private readonly deps: Dependencies) {
    this.#tasks = new PeriodicTasks(deps.log);
  }

  start(): void {
    const { checkpointStore, settings } = this.deps;
    this.#tasks.start('sweeping checkpoints', { interval: settings.sweep_interval }, () => checkpointStore.sweep());
  }

  stop(): void {
    // A sweep that is cut short is taken up by the next start.
    void this.#tasks.stop();
  }

  async beforeTool({ execution: { key } }: ExecutionContract, call: ToolCall): Promise<string | undefined> {
    const { checkpoint_before_risk: policy, checkpoint_timeout } = this.deps.settings;
    const reason = policy === 'never' ? undefined : riskOf(call);
    if (!reason) return undefined;
    const taking = this.take(key, { trigger: 'risk', reason, by: null }).then(
      () => '',
      (error: unknown) => (error instanceof Conflict ? error.message : 'No checkpoint could be taken.'),
    );
    // The engine itself may hang, or a long restore may hold the workspace's lock.
    const failure = (await within(checkpoint_timeout + 1000, taking)) ?? `No checkpoint was taken. ${TOO_SLOW}`;
    return failure && policy === 'require'
      ? `This step is risky, so it needs a checkpoint first. ${failure}`
      : undefined;
  }

  /** Why checkpoints cannot be taken in, or restored to, an execution's workspace now. */
  obstacle(key: number): string | undefined {
    const { executionContracts, runs, verifying } = this.deps;
    const { execution, settled } = executionContracts.get(key);
    const { state, running_at } = execution;
    if (state === 'running') return undefined;
    if (running_at === null) return 'The agent has not been launched.';
    if (!settled) return 'The run is having its last verification. Try again once it has a verdict.';
    if (verifying.isHeld(key)) return 'The run is being checked again. Try again once that has ended.';
    const kept = (runs.workspaces.heldUntil(key) ?? 0) > Date.now();
    return kept ? undefined : "Its workspace is gone: only a blocked run's is kept, for keep_blocked.";
  }

  async take(key: number, cause: CheckpointCause): Promise<Checkpoint> {
    return this.#take(key, cause, this.#entering(key, NOT_TAKEN));
  }

  /** Takes a checkpoint in a sandbox that the caller has entered. Resolves to undefined if that cannot be done. */
  async takeLast(key: number, sandbox: string): Promise<{ isWhole: boolean } | undefined> {
    const cause = { trigger: 'last', reason: 'Before the workspace is removed', by: null } as const;
    try {
      const tree = await this.deps.checkpointStore.tree(await this.#take(key, cause, (task) => task(sandbox)));
      const losesWork = (entry: Entry): boolean =>
        entry.kind === 'omitted' && (entry.why === 'too_large' || entry.why === 'unreadable');
      return { isWhole: ![...tree.values()].some(losesWork) };
    } catch (error) {
      if (error instanceof Conflict) return undefined;
      throw error;
    }
  }

  #take(key: number, cause: CheckpointCause, enter: Enter): Promise<Checkpoint> {
    const { trigger, by } = cause;
    const failure = (message: string): NewEvent => ({
      type: 'checkpoint_failed',
      trigger,
      by: by ?? undefined,
      message,
    });
    return this.#inWorkspace(key, NOT_TAKEN, failure, enter, (checkpointer) => checkpointer.take(cause));
  }

  async restore(checkpoint: Checkpoint, by: string): Promise<Restored> {
    const { checkpointStore, db, gateStore, runs, telemetry } = this.deps;
    const { id, key } = checkpoint;
    const tellGate = (): unknown => gateStore.apply(key, { type: 'workspace_restored' });
    const enter = this.#entering(key, NOT_RESTORED);
    const { state, verdict } = runs.executions.get(key);
    if (state !== 'running' && verdict !== 'blocked')
      throw new Conflict(`${NOT_RESTORED} The run's verdict is final, and belongs to its files as they are.`);
    const release = checkpointStore.pin(checkpoint);
    const failure = (message: string): NewEvent => ({ type: 'restore_failed', checkpoint: id, by, message });
    const restored = await this.#inWorkspace(key, NOT_RESTORED, failure, enter, (checkpointer) => {
      // The gate is told first, in case the runtime dies half way, and again in case a verification ended meanwhile.
      tellGate();
      return checkpointer.restore(checkpoint, by).finally(tellGate);
    }).finally(release);

    const { undo, written, removed, left_count: left } = restored;
    await db.commit(() => {
      telemetry.count('restores', key);
      runs.executions.addEvent(key, { type: 'restored', checkpoint: id, undo: undo.id, written, removed, left, by });
    });
    return restored;
  }

  /** After the exit a workspace has one user at a time, so the caller that is admitted here is ahead of any verification. */
  #entering(key: number, outcome: string): Enter {
    const obstacle = this.obstacle(key);
    if (obstacle) throw new Conflict(`${outcome} ${obstacle}`);
    return (task) => this.deps.runs.workspaces.enter(key, ({ sandbox }) => task(sandbox));
  }

  async #inWorkspace<T>(
    key: number,
    outcome: string,
    failureEvent: (message: string) => NewEvent,
    enter: Enter,
    task: (checkpointer: Checkpointer) => Promise<T>,
  ): Promise<T> {
    const { checkpointStore: store, engine, log, runs, settings } = this.deps;
    const deadline = steadyNow() + settings.checkpoint_timeout;
    const execution = runs.executions.get(key);
    const masker = runs.secretStore.masker(execution);
    const mask = (text: string): string => masker?.mask(text) ?? text;
    const taken = (checkpoint: Checkpoint): Promise<void> => this.#recordTaken(checkpoint);

    const work = (sandbox: string): Promise<T> => {
      if (steadyNow() > deadline) throw new CheckpointFailed(TOO_SLOW);
      return ShellSession.during(engine, sandbox, CHECKPOINT_PROGRAM, deadline, (session) =>
        task(new Checkpointer({ key, session, store, settings, mask, taken })),
      );
    };

    try {
      return await enter((sandbox) => store.withLock(key, () => work(sandbox)));
    } catch (err) {
      const cause = causeOf(err);
      if (!cause) log.error({ ...idsOf(execution), err }, outcome);
      const message = mask(cause ?? "The server's log has the cause.");
      await store.withLock(key, () => store.removeUnusedChunks(key));
      runs.executions.addEvent(key, failureEvent(message));
      throw cause && !(err instanceof EngineUnavailable) ? new Conflict(`${outcome} ${message}`) : err;
    }
  }

  #recordTaken({ id, key, summary }: Checkpoint): Promise<void> {
    const { db, runs, telemetry } = this.deps;
    const { trigger, reason, by, added, modified, deleted, omitted } = summary;
    const cause = { trigger, reason: reason ?? undefined, by: by ?? undefined };
    return db.commit(() => {
      telemetry.count('checkpoints', key);
      const changed = added + modified + deleted;
      runs.executions.addEvent(key, { type: 'checkpoint_taken', checkpoint: id, ...cause, changed, omitted });
    });
  }
}
