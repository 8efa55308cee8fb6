import { KeyedLock } from '../../async/keyed-lock.js';
import type { Settings } from '../../config/settings.js';
import { isStorageFailure } from '../../db/database.js';
import { EngineUnavailable } from '../../engine/errors.js';
import { type Execution, idsOf } from '../../runs/store/execution.js';
import { captureDiff } from '../../workspaces/diff/capture.js';
import type { Diff } from '../../workspaces/diff/diff.js';
import type { DiffStore, StoredDiff } from '../../workspaces/diff/store.js';
import { fingerprintOf } from '../../workspaces/snapshot.js';
import type { Checkpoints } from '../checkpoints.js';
import type { GateStore } from '../gate/gate-store.js';
import type { ContractStores } from '../stores.js';
import type { WorkspaceTracker } from './tracker.js';

const NO_CHANGES: Diff = { folder: '.', repositories: [], files: [], omissions: [] };

interface Dependencies extends Pick<ContractStores, 'runs' | 'executionContracts' | 'log'> {
  tracker: WorkspaceTracker;
  diffs: DiffStore;
  checkpoints: Checkpoints;
  gateStore: GateStore;
  settings: Pick<Settings, 'diff_limit'>;
}

/** Sees to it that an execution's work outlives its workspace: as a diff, and where that is not enough as a checkpoint. */
export class Changes {
  /** So that an older diff never replaces a newer one. */
  readonly #lock = new KeyedLock<number>();
  readonly #refreshing = new Map<number, Promise<void>>();

  constructor(private readonly deps: Dependencies) {}

  /** The latest diff. That of a running agent is taken now. */
  async of(key: number): Promise<StoredDiff | undefined> {
    await this.#refresh(key);
    return this.deps.diffs.find(key);
  }

  /** A diff from a verification during the run is all that remains if the workspace is lost with its node. */
  noteVerified(key: number, fingerprint: string | null): void {
    if (fingerprint === null || this.deps.diffs.summary(key)?.fingerprint !== fingerprint) void this.#refresh(key);
  }

  /**
   * Saves the work of an agent that has exited, and tells the gate whether the workspace may go. With `always`, a last
   * checkpoint is taken even if the diff has everything.
   */
  async keep(execution: Execution, sandbox: string, { always = false } = {}): Promise<void> {
    const { checkpoints, diffs, executionContracts, gateStore } = this.deps;
    const { key } = execution;
    const earlier = diffs.summary(key)?.fingerprint;
    const { settled, gate } = executionContracts.get(key);
    const isStored = await this.#lock
      .run(key, () => this.#store(execution, sandbox))
      .then(
        () => true,
        (error: unknown) => {
          if (!isStorageFailure(error)) throw error;
          return false;
        },
      );
    const { fingerprint, is_whole } = diffs.summary(key) ?? {};
    const wasSavedBefore = settled && !gate.workUnsaved && !!fingerprint && fingerprint === earlier;
    const needsCheckpoint = always || !isStored || !(is_whole === 1 || wasSavedBefore);
    const checkpoint = needsCheckpoint ? await checkpoints.takeLast(key, sandbox) : undefined;
    const diffIsEnough = isStored && is_whole === 1;
    const saved = !needsCheckpoint || (checkpoint !== undefined && (diffIsEnough || checkpoint.isWhole));
    gateStore.apply(key, { type: 'work_saved', saved });
  }

  /** The workspace of an agent that has exited could not be entered, so it may have the only copy of the work. */
  noteUnreachable({ key, state }: Execution): void {
    if (state !== 'running') this.deps.gateStore.apply(key, { type: 'work_saved', saved: false });
  }

  /** A restore after the exit has changed the files. If this fails, the next verification or waiver takes the diff. */
  async noteRestored(key: number): Promise<void> {
    const { runs } = this.deps;
    const execution = runs.executions.get(key);
    if (execution.state === 'running') return;
    await runs.workspaces
      .enter(key, ({ sandbox }) => this.#lock.run(key, () => this.#store(execution, sandbox)))
      .catch((error: unknown) => this.#logFailure(execution, error));
  }

  #logFailure(execution: Execution, err: unknown): void {
    this.deps.log[err instanceof EngineUnavailable ? 'debug' : 'warn'](
      { ...idsOf(execution), err },
      'cannot take a diff',
    );
  }

  /** Takes the diff of a running agent. It never rejects, and callers that would only wait their turn share one. */
  #refresh(key: number): Promise<void> {
    const { runs } = this.deps;
    if (runs.executions.get(key).state !== 'running') return Promise.resolve();
    const waiting =
      this.#refreshing.get(key) ??
      this.#lock
        .run(key, async () => {
          this.#refreshing.delete(key);
          const execution = runs.executions.get(key);
          if (execution.state !== 'running' || !execution.sandbox) return;
          await this.#store(execution, execution.sandbox).catch((error: unknown) => this.#logFailure(execution, error));
        })
        .catch(() => undefined);
    this.#refreshing.set(key, waiting);
    return waiting;
  }

  async #store(execution: Execution, sandbox: string): Promise<void> {
    const { diffs, runs, settings, tracker } = this.deps;
    const { key } = execution;
    const masker = runs.secretStore.masker(execution);
    await tracker.inspect(execution, sandbox, async (view) => {
      if ('problem' in view || !masker) {
        // The earlier diff stays, and says that it may be out of date.
        const { diff = NO_CHANGES } = (await diffs.find(key)) ?? {};
        const others = diff.omissions.filter(({ path }) => path !== '.');
        return diffs.save(key, { ...diff, omissions: [{ path: '.', why: 'unreadable' }, ...others] }, null);
      }
      const fingerprint = fingerprintOf(view.snapshot);
      if (fingerprint !== null && diffs.summary(key)?.fingerprint === fingerprint) return;
      // Until the agent's folder is known the baseline can still move, so the same files may yet give another diff.
      const holdsFor = view.baseline.folder === undefined ? null : fingerprint;
      await diffs.save(key, await captureDiff(view, masker, settings.diff_limit), holdsFor);
    });
  }
}
