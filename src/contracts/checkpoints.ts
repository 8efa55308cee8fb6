import { PeriodicTasks } from '../runs/scheduling/periodic-tasks.js';
import { within } from '../async/timers.js';
import { isStorageFailure } from '../db/database.js';
import { EngineUnavailable, LaunchError } from '../engine/errors.js';
import { WorkspaceGone } from '../runs/sandboxes/workspaces.js';
import { idsOf } from '../runs/store/execution.js';
import { Session } from '../workspaces/checkpoints/session.js';
import { type Restored, Snapshots } from '../workspaces/checkpoints/snapshots.js';
import { type Checkpoint, CheckpointStore } from '../workspaces/checkpoints/store.js';
import type { Occasion } from '../workspaces/checkpoints/summary.js';
import { CheckpointFailed } from '../workspaces/checkpoints/tree.js';
import type { EnforcerDependencies } from './contracts.js';
import type { Enforcer, Subject } from './enforcer.js';
import type { ToolCall } from './gate/hook-events.js';
import { riskOf } from './rules/risk.js';
import { Conflict } from './verification/verdicts.js';

const TOO_SLOW = 'It took longer than checkpoint_timeout.';

function causeOf(error: unknown): string | undefined {
  if (isStorageFailure(error)) return "The runtime's disk is full or failing.";
  const explained = [CheckpointFailed, WorkspaceGone, EngineUnavailable, LaunchError];
  return explained.some((kind) => error instanceof kind) ? (error as Error).message : undefined;
}

/** When checkpoints are taken and restored, and what that means for a run: its events, counts and verdict. */
export class Checkpoints implements Enforcer {
  readonly store: CheckpointStore;
  readonly #periodicTasks: PeriodicTasks;

  constructor(private readonly deps: EnforcerDependencies) {
    const { log, runtime, settings } = deps;
    this.store = new CheckpointStore(runtime.db, runtime.cipher, settings);
    this.#periodicTasks = new PeriodicTasks(log);
  }

  start(): void {
    this.#periodicTasks.start('sweeping checkpoints', { every: this.deps.settings.sweep_interval }, () =>
      this.store.sweep(),
    );
  }

  stop(): void {
    // A sweep that is cut short is taken up by the next start.
    void this.#periodicTasks.stop();
  }

  async beforeTool({ execution: { key } }: Subject, call: ToolCall): Promise<string | undefined> {
    const { checkpoint_before_risk: policy, checkpoint_timeout } = this.deps.settings;
    const reason = policy === 'never' ? undefined : riskOf(call);
    if (!reason) return undefined;
    const taking = this.take(key, { trigger: 'risk', reason, by: null }).then(
      () => '',
      (error: unknown) => (error instanceof Conflict ? error.message : 'No checkpoint could be taken.'),
    );
    // The engine itself may hang, or a long restore may have the turn.
    const failure = (await within(checkpoint_timeout + 1000, taking)) ?? `No checkpoint was taken. ${TOO_SLOW}`;
    return failure && policy === 'require'
      ? `This step is risky, so it needs a checkpoint first. ${failure}`
      : undefined;
  }

  /** Why checkpoints cannot be taken in, or restored to, an execution's workspace now. */
  obstacle(key: number): string | undefined {
    const { executionContracts, runtime } = this.deps;
    const { state, running_at } = runtime.executions.get(key);
    if (state === 'running') return undefined;
    if (running_at === null) return 'The agent has not been launched.';
    if (!executionContracts.get(key).settled)
      return 'The run is having its last verification. Try again once it has a verdict.';
    const kept = (runtime.workspaces.heldUntil(key) ?? 0) > Date.now();
    return kept ? undefined : "Its workspace is gone: only a blocked run's is kept, for keep_blocked.";
  }

  take(key: number, occasion: Occasion): Promise<Checkpoint> {
    const { trigger, by } = occasion;
    const failure = { type: 'checkpoint_failed', trigger, by: by ?? undefined };
    return this.#inWorkspace(key, 'No checkpoint was taken.', failure, (snapshots) => snapshots.take(occasion));
  }

  async restore(checkpoint: Checkpoint, by: string): Promise<Restored> {
    const { runtime, telemetry, verdicts } = this.deps;
    const { id, key } = checkpoint;
    // After the exit only a blocked run has a workspace, and it stays blocked until it is checked again.
    const unsettle = (): void => {
      if (runtime.executions.get(key).state === 'running') verdicts.unsettle(key);
    };
    const release = this.store.use(checkpoint);
    const failure = { type: 'restore_failed', checkpoint: id, by };
    const restored = await this.#inWorkspace(key, 'The checkpoint was not restored.', failure, (snapshots) => {
      // Before, in case the runtime dies half way; and after, in case a verification ended meanwhile.
      unsettle();
      return snapshots.restore(checkpoint, by).finally(unsettle);
    }).finally(release);

    const { undo, written, removed, left_count: left } = restored;
    await runtime.db.commit(() => {
      telemetry.count('restores', key);
      runtime.executions.addEvent(key, { type: 'restored', checkpoint: id, undo: undo.id, written, removed, left, by });
    });
    return restored;
  }

  async #inWorkspace<T>(
    key: number,
    outcome: string,
    failure: { type: string },
    work: (snapshots: Snapshots) => Promise<T>,
  ): Promise<T> {
    const { engine, log, runtime, settings } = this.deps;
    const { store } = this;
    const obstacle = this.obstacle(key);
    if (obstacle) throw new Conflict(`${outcome} ${obstacle}`);
    const deadline = Date.now() + settings.checkpoint_timeout;
    const execution = runtime.executions.get(key);
    const masker = runtime.secretStore.masker(execution);
    const mask = (text: string): string => masker?.mask(text) ?? text;
    const taken = (checkpoint: Checkpoint): Promise<void> => this.#taken(checkpoint);

    return store.inTurn(key, async () => {
      try {
        if (Date.now() > deadline) throw new CheckpointFailed(TOO_SLOW);
        return await runtime.workspaces.enter(key, (sandbox) =>
          Session.during(engine, sandbox, deadline, (session) =>
            work(new Snapshots({ key, session, store, settings, mask, taken })),
          ),
        );
      } catch (err) {
        const cause = causeOf(err);
        if (!cause) log.error({ ...idsOf(execution), err }, outcome);
        const message = mask(cause ?? "The server's log has the cause.");
        await store.tidy(key);
        runtime.executions.addEvent(key, { ...failure, message });
        throw cause && !(err instanceof EngineUnavailable) ? new Conflict(`${outcome} ${message}`) : err;
      }
    });
  }

  #taken({ id, key, summary }: Checkpoint): Promise<void> {
    const { runtime, telemetry } = this.deps;
    const { trigger, reason, by, added, modified, deleted, omitted } = summary;
    const occasion = { trigger, reason: reason ?? undefined, by: by ?? undefined };
    return runtime.db.commit(() => {
      telemetry.count('checkpoints', key);
      const changed = added + modified + deleted;
      runtime.executions.addEvent(key, { type: 'checkpoint_taken', checkpoint: id, ...occasion, changed, omitted });
    });
  }
}
