import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import { metadataOf, PARENT_VARIABLE, snapshotGrace } from '../../warp/cli.js';
import type { Dispatch } from '../../warp/dispatch.js';
import type { HookSlot } from '../lifecycle/hooks.js';
import type { Images } from '../sandboxes/images.js';
import type { Standbys } from '../sandboxes/standbys.js';
import { Masker } from '../secrets/masker.js';
import { LONG_PROMPT, type Prompt, type SecretStore } from '../secrets/secret-store.js';
import { secretValues } from '../secrets/secret-values.js';
import type { Execution, State } from '../store/execution.js';
import type { Executions, NewExecution } from '../store/executions.js';

export const QUEUE_LIMIT = 100_000;
const UNNAMED_CANCEL_MS = 60_000;
const TITLE_LENGTH = 1000;
/** How long a long prompt is held back: enough for a launch from a standby, or to set the engine to work. */
const LAUNCH_MS = 20;

export type Acceptance = { result: 'accepted' | 'repeat'; key: number; state: State } | { result: 'queue_full' };

interface Dependencies {
  db: Database;
  executions: Executions;
  secretStore: SecretStore;
  hooks: HookSlot;
  images: Images;
  standbys: Standbys;
  settings: Pick<Settings, 'retention' | 'environment'>;
}

function describe(dispatch: Dispatch, masker: Masker): NewExecution {
  const { args, env, image, sidecars, serverUrl, memory, cpus } = dispatch;
  const metadata = metadataOf(env).map(([key, value]) => [key, masker.mask(value)] as const);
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
      memory,
      cpus,
      grace: snapshotGrace(args),
      env_names: env.map(([name]) => name),
      metadata: Object.fromEntries(metadata),
    },
  };
}

/** Takes dispatches and cancels. Each call resolves only when what it recorded is on disk. */
export class Intake {
  #inHand = 0;

  constructor(private readonly deps: Dependencies) {}

  /** `by` is the name of the caller's token. */
  async accept(dispatch: Dispatch, by: string): Promise<Acceptance> {
    const { db, executions, images, standbys, secretStore } = this.deps;
    const atOnce = this.#inHand === 0 && executions.count('queued') === 0;
    if (atOnce && standbys.count > 0)
      images.lookAhead([dispatch.image, ...dispatch.sidecars.map(({ image }) => image)]);
    const masker = this.#maskerOf(dispatch);
    const long = dispatch.prompt.length > LONG_PROMPT;
    // No launch needs the prompt, and a long one takes longer to mask and write than a launch from a standby does.
    const later = long && atOnce;
    const prompt = { short: long ? '' : dispatch.prompt, masked: long && !later ? masker.mask(dispatch.prompt) : '' };

    this.#inHand++;
    const acceptance = await this.#record(dispatch, masker, prompt, by).finally(() => this.#inHand--);
    if (!later || acceptance.result === 'queue_full') return acceptance;
    await sleep(LAUNCH_MS);
    const masked = masker.mask(dispatch.prompt);
    const { key, result } = acceptance;
    const keep = (): void =>
      result === 'repeat' ? secretStore.fillPrompt(key, masked) : secretStore.keepMasked(key, masked);
    // The run is the runtime's by now, so a disk that has just filled up must not turn the answer into a refusal.
    await db.commit(keep).catch(() => undefined);
    return acceptance;
  }

  #record(dispatch: Dispatch, masker: Masker, prompt: Prompt, by: string): Promise<Acceptance> {
    const { db, executions, hooks, secretStore } = this.deps;
    const { runId, executionId } = dispatch;
    const fresh = describe(dispatch, masker);
    const accepted = hooks.current?.accepting(dispatch);

    return db.commit((): Acceptance => {
      const current = executions.find(runId);
      const first = current && this.#repeated(current, executionId);
      if (first) {
        // A crash may have come between a dispatch's record and its long prompt's.
        secretStore.fillPrompt(first.key, prompt.masked);
        return { result: 'repeat', key: first.key, state: first.state };
      }
      if (executions.count('queued') >= QUEUE_LIMIT) return { result: 'queue_full' };

      if (current) {
        executions.update(current, { latest: 0 }, { type: 'superseded', by_execution_id: executionId });
        executions.requestStop(current.key, 'superseded');
      }
      const key = executions.insert(fresh, { type: 'accepted', by });
      secretStore.keep(key, { args: dispatch.args, env: dispatch.env, mcp: dispatch.mcpServers }, prompt);
      accepted?.(key, current);

      const canceller = this.#takeEarlyCancel(runId, executionId);
      if (canceller !== undefined) executions.requestStop(key, 'cancel', { by: canceller });
      return { result: 'accepted', key, state: canceller === undefined ? 'queued' : 'reporting' };
    });
  }

  /** Resolves to the execution as it now stands, or to undefined if the cancel was kept for a dispatch to come. */
  cancel(runId: string, executionId: string, options: { force: boolean; by: string }): Promise<Execution | undefined> {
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

  #maskerOf({ args, env, mcpServers: mcp, runId, serverUrl }: Dispatch): Masker {
    const operator = Object.entries(this.deps.settings.environment);
    return new Masker(secretValues({ args, env, mcp, operator }, [runId, serverUrl]));
  }

  /** With no id to go by, a dispatch that comes after the agent has ended is a follow-up. */
  #repeated(current: Execution, executionId: string): Execution | undefined {
    if (executionId) return this.deps.executions.find(current.run_id, executionId);
    const live = current.state !== 'reporting' && current.state !== 'finished';
    return live && current.execution_id === '' ? current : undefined;
  }

  #takeEarlyCancel(runId: string, executionId: string): string | undefined {
    const { db } = this.deps;
    const matching = "FROM early_cancels WHERE run_id = ? AND +execution_id IN (?, '') AND expires_at > ?";
    const values = [runId, executionId, Date.now()];
    const found = db.sql<{ token: string }>(`SELECT token ${matching}`).get(...values);
    if (found) db.sql(`DELETE ${matching}`).run(...values);
    return found?.token;
  }
}
