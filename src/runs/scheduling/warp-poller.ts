import pLimit from 'p-limit';
import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import { isFinishedAtWarp, isInterrupted, type WarpApi, type WarpRun } from '../../warp/api.js';
import type { HookSlot } from '../lifecycle/hooks.js';
import type { SecretStore } from '../secrets/secret-store.js';
import type { Execution } from '../store/execution.js';
import type { Executions } from '../store/executions.js';
import type { CapacityWaiters } from './capacity-waiters.js';
import type { Queue } from './queue.js';

/** After this many questions with no answer, Warp is taken to be away until the next round. */
const MOST_UNANSWERED = 8;

interface Dependencies {
  db: Database;
  executions: Executions;
  secretStore: SecretStore;
  queue: Queue;
  capacityWaiters: CapacityWaiters;
  warp: WarpApi;
  hooks: HookSlot;
  settings: Pick<Settings, 'warp_poll_interval'>;
}

/** Asks Warp about runs, to learn of cancels that the worker dropped and of agents that only idle. */
export class WarpPoller {
  /** Short, because a launch can wait for the answer. */
  readonly timeout = 2000;
  readonly patientTimeout = 10_000;
  #askedAt = new Map<number, number>();

  constructor(private readonly deps: Dependencies) {}

  /** Records Warp's view of a run, and acts on a cancel. No answer changes nothing. */
  async ask(execution: Execution, timeout = this.timeout): Promise<WarpRun | undefined> {
    const { executions, hooks, secretStore, warp } = this.deps;
    const credentials = secretStore.credentials(execution);
    const answer = credentials && (await warp.run(credentials, timeout));
    if (!answer) return undefined;

    const current = executions.get(execution.key);
    // Once there is a follow-up, what Warp shows is about that.
    if (current.latest === 0) return undefined;
    this.#record(current, answer);
    hooks.current?.warpAnswered(executions.get(execution.key), answer);
    return answer;
  }

  /** Whether an agent only waits for a follow-up, going by Warp's last answer. */
  isIdle(key: number): boolean {
    const execution = this.deps.executions.get(key);
    return execution.warp_finished_at !== null && !this.deps.hooks.current?.keepsBusy(execution);
  }

  /** Asks about the running agents that are due, more often while others wait, and then frees slots for those. */
  async poll(): Promise<void> {
    const { db, executions, hooks, queue, capacityWaiters, settings } = this.deps;
    const pressed = capacityWaiters.isShort || queue.isShortOfSlots();
    const intervalOf = (key: number): number =>
      settings.warp_poll_interval / (pressed || hooks.current?.watchesClosely(key) ? 4 : 1);
    const running = db
      .sql<{ key: number; running_at: number }>(
        "SELECT key, running_at FROM executions WHERE state = 'running' AND stop_reason IS NULL",
      )
      .all();
    // The first question comes early, for the run's link.
    this.#askedAt = new Map(
      running.map(({ key, running_at }) => [key, this.#askedAt.get(key) ?? running_at - intervalOf(key) * 0.9]),
    );
    const due = [...this.#askedAt].filter(([key, at]) => Date.now() - at >= intervalOf(key));
    await pLimit(16).map(due, async ([key]) => {
      this.#askedAt.set(key, Date.now());
      await this.ask(executions.get(key), this.patientTimeout);
    });
    await this.#freeSlots();
  }

  #record(execution: Execution, answer: WarpRun): void {
    const { executions } = this.deps;
    if (answer.parentRunId && !execution.parent_run_id)
      executions.update(execution, { parent_run_id: answer.parentRunId });
    // Before the launch there is no turn to interrupt, so any cancel is one of the whole run.
    const interrupted = execution.running_at !== null && isInterrupted(answer);
    const warp_link = answer.link ?? execution.warp_link;
    if (answer.state !== execution.warp_state || warp_link !== execution.warp_link) {
      const waits = interrupted || isFinishedAtWarp(answer.state);
      const since = answer.state === execution.warp_state ? execution.warp_finished_at : Date.now();
      const warp_finished_at = waits ? since : null;
      executions.update(
        execution,
        { warp_state: answer.state, warp_link, warp_finished_at },
        { type: 'warp_state', warp_state: answer.state },
      );
    }
    if (answer.state === 'CANCELLED' && !interrupted) executions.requestStop(execution.key, 'cancelled_at_warp');
  }

  async #freeSlots(): Promise<void> {
    const { executions, queue, capacityWaiters } = this.deps;
    const finished =
      "WHERE state = 'running' AND stop_reason IS NULL AND warp_finished_at IS NOT NULL ORDER BY warp_finished_at";
    const isWanted = (agent: Execution): boolean => capacityWaiters.wouldUnblock(agent) || queue.isShortOfSlots();
    const idle = capacityWaiters.isShort || queue.isShortOfSlots() ? executions.select(finished) : [];
    let unanswered = 0;
    for (const execution of idle) {
      if (unanswered === MOST_UNANSWERED || !(capacityWaiters.isShort || queue.isShortOfSlots())) return;
      if (!this.isIdle(execution.key) || !isWanted(execution)) continue;
      // A follow-up may have reached the agent since Warp was last asked.
      if (!(await this.ask(execution))) unanswered++;
      else if (this.isIdle(execution.key) && isWanted(execution)) {
        executions.requestStop(execution.key, 'idle');
        capacityWaiters.markStopping(execution);
      }
    }
  }
}
