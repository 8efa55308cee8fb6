import pLimit from 'p-limit';
import type { Notifier } from '../../async/notifier.js';
import { backOff, steadyNow, within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { Delivery, RunCredentials } from '../../warp/api.js';
import { finishWithFailureArgs, neededToReport, reportShutdownArgs } from '../../warp/cli.js';
import type { Core } from '../core.js';
import { cliImageOf, type Reporters } from '../sandboxes/reporters.js';
import type { Execution } from '../store/execution.js';
import { shutdownErrorOf } from './ending.js';

const AT_ONCE = 16;
const LONGEST_BACK_OFF_MS = 300_000;

type ReportResult = Partial<Execution> & Pick<Execution, 'report_state'>;

interface Dependencies extends Pick<
  Core,
  'db' | 'engine' | 'engineHealth' | 'executions' | 'secretStore' | 'images' | 'warp'
> {
  reporters: Reporters;
  settings: Pick<Settings, 'report_timeout' | 'report_deadline' | 'environment'>;
}

/** Tells Warp that an execution has ended. Each attempt runs the CLI, and falls back to HTTP. */
export class Reports {
  readonly #limit = pLimit(AT_ONCE);
  /** Retries and cancels in the queue can come by the thousand, so they wait apart from the other reports. */
  readonly #backlogLimit = pLimit(AT_ONCE);

  constructor(private readonly deps: Dependencies) {}

  /** Retries until the report is sent, rejected, abandoned or superseded. */
  async deliver(key: number, notifier: Notifier): Promise<void> {
    const { db, executions, engineHealth } = this.deps;
    // If a power cut undid the ending, Warp would have heard of the end of an agent that is yet to start.
    await db.durable();
    // After a restart, the last process's reporters may still be sending. The first reconciliation removes them.
    await notifier.race(engineHealth.firstAttempt);
    const superseded = (): boolean => executions.get(key).latest === 0;

    while (executions.get(key).report_state === 'pending') {
      if (superseded()) return this.#record(executions.get(key), { report_state: 'superseded' });
      // An attempt that has begun is awaited, so that it cannot reach Warp after a follow-up's agent has started.
      let begun = false;
      const { starting_at, report_attempts } = executions.get(key);
      const limit = starting_at === null || report_attempts > 0 ? this.#backlogLimit : this.#limit;
      const attempt = limit(() => {
        begun = !superseded();
        return begun ? this.#attempt(executions.get(key)) : undefined;
      });
      const retryAt = await notifier.race(attempt, () => !begun && superseded());
      while (retryAt && steadyNow() < retryAt && !superseded()) await notifier.wait(retryAt - steadyNow());
    }
  }

  /** Makes one attempt to tell Warp, on the agent's behalf, that its task has failed. */
  async finishWithFailure(execution: Execution, summary: string): Promise<Delivery> {
    const { executions, settings, secretStore, warp } = this.deps;
    const credentials = secretStore.credentials(execution);
    const args = finishWithFailureArgs(execution.run_id, summary);
    if (credentials && (await this.#throughCli(execution, credentials, args)) === 0) return { result: 'sent' };
    if (!credentials || executions.get(execution.key).latest === 0)
      return { result: 'rejected', cause: 'It is too late.' };
    return warp.finishWithFailure(credentials, summary, settings.report_timeout);
  }

  /** Makes and records one attempt. Resolves to the time of the next one, if one is needed. */
  async #attempt(execution: Execution): Promise<number | undefined> {
    const giveUpAt = (execution.reporting_at ?? 0) + this.deps.settings.report_deadline;
    const result = await this.#send(execution, giveUpAt);
    if (result) this.#record(execution, result);
    if (result?.report_state !== 'pending') return undefined;
    const jitter = 0.5 + Math.random() / 2;
    const pause = backOff(execution.report_attempts, 1000, LONGEST_BACK_OFF_MS) * jitter;
    return steadyNow() + Math.min(pause, giveUpAt - Date.now());
  }

  /** Resolves to undefined if a follow-up came before the report could be sent. */
  async #send(execution: Execution, giveUpAt: number): Promise<ReportResult | undefined> {
    const { executions, settings, secretStore, warp } = this.deps;
    const credentials = secretStore.credentials(execution);
    if (!credentials) return { report_state: 'abandoned', report_error: "The key to the run's secrets was lost." };
    const error = shutdownErrorOf(execution);
    const attempt = { report_attempts: execution.report_attempts + 1, report_error: null };
    const status = await this.#throughCli(execution, credentials, reportShutdownArgs(execution.run_id, error));
    if (status === 0) return { ...attempt, report_state: 'sent', report_via: 'cli' };
    if (executions.get(execution.key).latest === 0) return undefined;

    const delivery = await warp.reportShutdown(credentials, error, settings.report_timeout);
    if (delivery.result === 'sent') return { ...attempt, report_state: 'sent', report_via: 'http' };
    const report_error = secretStore.masker(execution)?.mask(delivery.cause).slice(0, 500) ?? null;
    const failure = { ...attempt, report_via: 'http', report_error } as const;
    if (delivery.result === 'rejected') return { ...failure, report_state: 'rejected' };
    return { ...failure, report_state: Date.now() >= giveUpAt ? 'abandoned' : 'pending' };
  }

  /** Resolves to the CLI's exit status, or to undefined if it could not be run. */
  async #throughCli(execution: Execution, credentials: RunCredentials, args: string[]): Promise<number | undefined> {
    const { engine, executions, images, engineHealth, reporters, settings } = this.deps;
    const { facts } = engineHealth;
    if (!facts) return undefined;
    const { image: name, id, singleUse } = cliImageOf(execution);
    const finding = id ? engine.images.find(id) : images.resolve(name).then(({ image }) => image);
    const image = await within(settings.report_timeout, finding).catch(() => undefined);
    if (!image) return undefined;
    return reporters.run(image, singleUse, {
      env: [...credentials.env].filter(
        ([variable]) => neededToReport(variable) || Object.hasOwn(settings.environment, variable),
      ),
      args,
      cli: facts.cli,
      isStillWanted: () => executions.get(execution.key).latest === 1,
    });
  }

  #record(execution: Execution, changes: ReportResult): void {
    const { report_state: result, report_via: via, report_error: cause } = changes;
    const type = result === 'pending' ? 'report_failed' : 'reported';
    this.deps.executions.updateOrDefer(execution, changes, { type, result, via, cause: cause ?? undefined });
  }
}
