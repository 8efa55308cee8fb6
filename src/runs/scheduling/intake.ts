import { isStorageFailure } from '../../db/database.js';
import type { Settings } from '../../config/settings.js';
import { environmentOf, metadataOf, PARENT_VARIABLE, snapshotGrace } from '../../warp/cli.js';
import type { Dispatch } from '../../warp/dispatch.js';
import type { Core } from '../core.js';
import { Masker } from '../secrets/masker.js';
import { operatorVariables } from '../secrets/operator-variables.js';
import { secretValues } from '../secrets/secret-values.js';
import type { Execution, State } from '../store/execution.js';
import type { NewExecution } from '../store/executions.js';

export const QUEUE_LIMIT = 100_000;
/** How long a cancel that names no execution waits for its dispatch. */
const UNNAMED_CANCEL_MS = 60_000;
const TITLE_LENGTH = 1000;

export type Acceptance = { result: 'accepted' | 'repeat'; key: number; state: State } | { result: 'queue_full' };

interface CancelOptions {
  force: boolean;
  by: string;
}

export class CancelNotRecorded extends Error {
  constructor(options: ErrorOptions) {
    super(
      "The run is being stopped, but the runtime's disk is full or failing, and a restart would forget the cancel. " +
        'Send it again when there is room.',
      options,
    );
  }
}

interface Dependencies extends Pick<Core, 'db' | 'executions' | 'secretStore' | 'prompts' | 'hooks'> {
  settings: Pick<Settings, 'retention' | 'environment' | 'declared_secret'>;
}

function newExecution(dispatch: Dispatch, masker: Masker): NewExecution {
  const { args, env, image, sidecars, serverUrl, memory, cpus } = dispatch;
  const metadata = metadataOf(env).map(([key, value]) => [key, masker.mask(value)] as const);
  const environment = environmentOf(args);
  return {
    run_id: dispatch.runId,
    execution_id: dispatch.executionId,
    title: masker.mask(dispatch.title).slice(0, TITLE_LENGTH),
    worker_id: dispatch.workerId,
    owner: dispatch.owner,
    parent_run_id: env.find(([name]) => name === PARENT_VARIABLE)?.[1].slice(0, 256) || null,
    spec: {
      image,
      sidecars,
      server_url: serverUrl,
      environment_id: environment && masker.mask(environment).slice(0, 256),
      memory,
      cpus,
      grace: snapshotGrace(args),
      env_names: env.map(([name]) => name),
      metadata: Object.fromEntries(metadata),
    },
  };
}

/** Records dispatches and cancels. Each call resolves only when what it recorded is on disk. */
export class Intake {
  constructor(private readonly deps: Dependencies) {}

  /** `by` is the name of the caller's token. */
  async accept(dispatch: Dispatch, by: string): Promise<Acceptance> {
    const { db, executions, hooks, prompts, secretStore, settings } = this.deps;
    const { runId, executionId, serverUrl, args, env, mcpServers: mcp } = dispatch;
    const operator = operatorVariables(settings);
    const masker = new Masker(secretValues({ args, env, mcp, operator }, [runId, serverUrl]));
    const execution = newExecution(dispatch, masker);
    const prompt = masker.mask(dispatch.prompt);
    const onAccept = hooks.beforeAccept(dispatch);

    return db.commit((): Acceptance => {
      const previous = executions.find(runId);
      const original = previous && this.#repeatedExecution(previous, executionId);
      if (original) return { result: 'repeat', key: original.key, state: original.state };
      if (executions.count('queued') >= QUEUE_LIMIT) return { result: 'queue_full' };

      if (previous) {
        executions.update(previous, { latest: 0 }, { type: 'superseded', by_execution_id: executionId });
        executions.requestStop(previous.key, 'superseded');
      }
      const key = executions.insert(execution, { type: 'accepted', by });
      secretStore.add(key, { args, env, mcp });
      prompts.add(key, prompt);
      onAccept(key, previous);

      const canceller = this.#takeEarlyCancel(runId, executionId);
      if (canceller !== undefined) executions.requestStop(key, 'cancel', { by: canceller });
      return { result: 'accepted', key, state: canceller === undefined ? 'queued' : 'reporting' };
    });
  }

  /**
   * Resolves to the cancelled execution, or to undefined if the cancel was kept for a dispatch that has yet to come. If
   * the disk refuses the cancel this rejects, but the agent is still stopped.
   */
  async cancel(runId: string, executionId: string, options: CancelOptions): Promise<Execution | undefined> {
    const { executions } = this.deps;
    try {
      executions.writeDeferred();
      return await this.#recordCancel(runId, executionId, options);
    } catch (error) {
      const execution = isStorageFailure(error) ? executions.find(runId, executionId || undefined) : undefined;
      if (!execution) throw error;
      executions.requestStop(execution.key, 'cancel', options);
      throw new CancelNotRecorded({ cause: error });
    }
  }

  #recordCancel(runId: string, executionId: string, options: CancelOptions): Promise<Execution | undefined> {
    const { db, executions, settings } = this.deps;
    return db.commit(() => {
      const execution = executions.find(runId, executionId || undefined);
      if (execution) {
        executions.requestStop(execution.key, 'cancel', options);
        return executions.get(execution.key);
      }
      const expiry = Date.now() + (executionId ? Math.max(settings.retention, UNNAMED_CANCEL_MS) : UNNAMED_CANCEL_MS);
      db.sql('INSERT OR REPLACE INTO early_cancels VALUES (?, ?, ?, ?)').run(runId, executionId, expiry, options.by);
      return undefined;
    });
  }

  /** The execution that a dispatch repeats. One with no id is a repeat until the agent ends, and then a follow-up. */
  #repeatedExecution(latest: Execution, executionId: string): Execution | undefined {
    if (executionId) return this.deps.executions.find(latest.run_id, executionId);
    const hasEnded = latest.state === 'reporting' || latest.state === 'finished';
    return !hasEnded && latest.execution_id === '' ? latest : undefined;
  }

  /** Uses up a cancel that came before its dispatch, and returns the name of the token that sent it. */
  #takeEarlyCancel(runId: string, executionId: string): string | undefined {
    const matching = "run_id = ? AND +execution_id IN (?, '') AND expires_at > ?";
    const take = this.deps.db.sql<{ token: string }>(`DELETE FROM early_cancels WHERE ${matching} RETURNING token`);
    return take.get(runId, executionId, Date.now())?.token;
  }
}
