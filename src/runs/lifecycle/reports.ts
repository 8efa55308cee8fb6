import pLimit from 'p-limit';
import type { Notifier } from '../../async/notifier.js';
import { within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import type { Engine } from '../../engine/engine.js';
import type { Delivery, RunCredentials, WarpApi } from '../../warp/api.js';
import { finishWithFailureArgs, neededToReport, reportShutdownArgs } from '../../warp/cli.js';
import type { Images } from '../sandboxes/images.js';
import { cliImageOf, type Reporters } from '../sandboxes/reporters.js';
import type { EngineHealth } from '../scheduling/engine-health.js';
import type { SecretStore } from '../secrets/secret-store.js';
import type { Execution } from '../store/execution.js';
import type { Executions } from '../store/executions.js';
import { shutdownErrorOf } from './ending.js';

const AT_ONCE = 16;
const LONGEST_BACK_OFF_MS = 300_000;

interface Dependencies {
  db: Database;
  engine: Engine;
  engineHealth: EngineHealth;
  executions: Executions;
  secretStore: SecretStore;
  images: Images;
  reporters: Reporters;
  warp: WarpApi;
  settings: Pick<Settings, 'report_timeout' | 'report_deadline' | 'environment'>;
}

/** Tells Warp that an execution has ended: through the CLI, or else over HTTP, until it is settled one way or another. */
export class Reports {
  readonly #limit = pLimit(AT_ONCE);

  constructor(private readonly deps: Dependencies) {}

  async settle(key: number, notifier: Notifier): Promise<void> {
    const { db, executions, engineHealth } = this.deps;
    // If a power cut undid the ending, Warp would have heard of the end of an agent that is yet to start.
    await db.durable();
    // At start-up this waits for the last process's reporters, and whatever they were sending, to be gone.
    await notifier.race(engineHealth.firstAttempt, () => false);
    const superseded = (): boolean => executions.get(key).latest === 0;

    for (let execution; (execution = executions.get(key)).report_state === 'pending';) {
      if (execution.latest === 0) return this.#record(execution, { report_state: 'superseded' });
      // An attempt that has begun is seen to its end, since the newer agent waits for this execution.
      let begun = false;
      const attempt = this.#limit(() => {
        begun = !superseded();
        return begun ? this.#attempt(executions.get(key)) : undefined;
      });
      const retryAt = await notifier.race(attempt, () => !begun && superseded());
      while (retryAt && Date.now() < retryAt && !superseded()) await notifier.wait(retryAt - Date.now());
    }
  }

  /** Tells Warp, for an agent that would not, that its task has failed. One attempt. */
  async finishWithFailure(execution: Execution, summary: string): Promise<Delivery> {
    const { executions, settings, secretStore, warp } = this.deps;
    const credentials = secretStore.credentials(execution);
    const args = finishWithFailureArgs(execution.run_id, summary);
    if (credentials && (await this.#throughCli(execution, credentials, args)) === 0) return { result: 'sent' };
    if (!credentials || executions.get(execution.key).latest === 0)
      return { result: 'rejected', cause: 'It is too late.' };
    return warp.finishWithFailure(credentials, summary, settings.report_timeout);
  }

  /** Gives the time of the next attempt, if one is needed. */
  async #attempt(execution: Execution): Promise<number | undefined> {
    const { executions, settings, secretStore, warp } = this.deps;
    const credentials = secretStore.credentials(execution);
    if (!credentials) {
      return void this.#record(execution, {
        report_state: 'abandoned',
        report_error: "The key to the run's secrets was lost.",
      });
    }
    const report_attempts = execution.report_attempts + 1;
    const sent = { report_state: 'sent', report_attempts, report_error: null } as const;
    const args = reportShutdownArgs(execution.run_id, shutdownErrorOf(execution));
    if ((await this.#throughCli(execution, credentials, args)) === 0)
      return void this.#record(execution, { ...sent, report_via: 'cli' });
    if (executions.get(execution.key).latest === 0) return undefined;

    const delivery = await warp.reportShutdown(credentials, shutdownErrorOf(execution), settings.report_timeout);
    if (delivery.result === 'sent') return void this.#record(execution, { ...sent, report_via: 'http' });

    const giveUpAt = (execution.reporting_at ?? 0) + settings.report_deadline;
    const report_state = delivery.result === 'rejected' ? 'rejected' : Date.now() >= giveUpAt ? 'abandoned' : 'pending';
    const report_error = secretStore.masker(execution)?.mask(delivery.cause).slice(0, 500) ?? null;
    this.#record(execution, { report_state, report_attempts, report_via: 'http', report_error });
    if (report_state !== 'pending') return undefined;
    const backOff = Math.min(500 * 2 ** report_attempts, LONGEST_BACK_OFF_MS) * (0.5 + Math.random() / 2);
    return Math.min(Date.now() + backOff, giveUpAt);
  }

  async #throughCli(execution: Execution, credentials: RunCredentials, args: string[]): Promise<number | undefined> {
    const { engine, executions, images, engineHealth, reporters, settings } = this.deps;
    const { facts } = engineHealth;
    if (!facts) return undefined;
    const { image: name, id, once } = cliImageOf(execution);
    const finding = id ? engine.images.find(id) : images.resolve(name).then(({ image }) => image);
    const image = await within(settings.report_timeout, finding).catch(() => undefined);
    if (!image) return undefined;
    return reporters.run(image, once, {
      env: [...credentials.env].filter(
        ([variable]) => neededToReport(variable) || Object.hasOwn(settings.environment, variable),
      ),
      args,
      cli: facts.cli,
      wanted: () => executions.get(execution.key).latest === 1,
    });
  }

  #record(execution: Execution, changes: Partial<Execution>): void {
    const { report_state: result, report_via: via, report_error: cause } = changes;
    const type = result === 'pending' ? 'report_failed' : 'reported';
    this.deps.executions.update(execution, changes, { type, result, via, cause: cause ?? undefined });
  }
}
