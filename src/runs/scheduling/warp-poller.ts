import pLimit from 'p-limit';
import { steadyNow } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import { isFinishedAtWarp, isInterrupted, type WarpRun } from '../../warp/api.js';
import type { Core } from '../core.js';
import type { Execution } from '../store/execution.js';
import type { CapacityWaiters } from './capacity-waiters.js';
import type { Clock } from './clock.js';
import type { Queue } from './queue.js';

/** The short timeout is for when a launch, a hook or a deadline is held up until Warp answers. */
export const SHORT_WARP_TIMEOUT_MS = 2000;
export const LONG_WARP_TIMEOUT_MS = 10_000;
/** After this many requests with no answer, Warp is taken to be down until the next poll. */
const MAX_UNANSWERED = 8;

interface Dependencies extends Pick<Core, 'executions' | 'secretStore' | 'warp' | 'hooks'> {
  clock: Clock;
  queue: Queue;
  capacityWaiters: CapacityWaiters;
  settings: Pick<Settings, 'warp_poll_interval'>;
}

/** Asks Warp about runs, to learn of cancels that the worker dropped and of agents that are idle. */
export class WarpPoller {
  #askedAt = new Map<number, number>();

  constructor(private readonly deps: Dependencies) {}

  /** Records Warp's view of a run, and acts on a cancel. If Warp does not answer, nothing changes. */
  async ask(execution: Execution, timeout = SHORT_WARP_TIMEOUT_MS): Promise<WarpRun | undefined> {
    const { clock, executions, hooks, secretStore, warp } = this.deps;
    const credentials = secretStore.credentials(execution);
    const answer = credentials && (await warp.run(credentials, timeout));
    if (!answer) return undefined;

    const now = clock.now();
    const current = executions.get(execution.key);
    // Once a follow-up has been accepted, Warp's answer describes the follow-up.
    if (current.latest === 0) return undefined;
    this.#record(current, answer, now);
    hooks.afterPoll(executions.get(execution.key), answer);
    return answer;
  }

  /** True if Warp's last answer showed that the agent is only waiting for a follow-up. */
  isIdle(key: number): boolean {
    const execution = this.deps.executions.get(key);
    return execution.warp_finished_at !== null && !this.deps.hooks.isBusy(execution);
  }

  /** Asks about the running agents that are due, which is more often while others wait, and then frees slots. */
  async poll(): Promise<void> {
    const { executions, hooks, settings } = this.deps;
    const othersWait = this.#othersWait();
    const intervalOf = (key: number): number =>
      settings.warp_poll_interval / (othersWait || hooks.pollsOften(key) ? 4 : 1);
    const running = executions.runningWithoutStop();
    // A new agent is asked about after a tenth of the interval, so that its link at Warp shows early.
    const firstAskedAt = (key: number, runningAt: number): number =>
      steadyNow() - Math.max(Date.now() - runningAt, 0) - intervalOf(key) * 0.9;
    this.#askedAt = new Map(
      running.map(({ key, running_at }) => [key, this.#askedAt.get(key) ?? firstAskedAt(key, running_at)]),
    );
    const due = [...this.#askedAt].filter(([key, at]) => steadyNow() - at >= intervalOf(key));
    await pLimit(16).map(due, async ([key]) => {
      this.#askedAt.set(key, steadyNow());
      await this.ask(executions.get(key), LONG_WARP_TIMEOUT_MS);
    });
    await this.#stopIdleAgents();
  }

  #record(execution: Execution, answer: WarpRun, now: number): void {
    const { executions } = this.deps;
    if (answer.parentRunId && !execution.parent_run_id)
      executions.updateOrDefer(execution, { parent_run_id: answer.parentRunId });
    // Before the launch there is no turn to interrupt, so any cancel is one of the whole run.
    const interrupted = execution.running_at !== null && isInterrupted(answer);
    const warp_link = answer.link ?? execution.warp_link;
    if (answer.state !== execution.warp_state || warp_link !== execution.warp_link) {
      const waits = interrupted || isFinishedAtWarp(answer.state);
      const since = answer.state === execution.warp_state ? execution.warp_finished_at : now;
      const warp_finished_at = waits ? since : null;
      executions.updateOrDefer(
        execution,
        { warp_state: answer.state, warp_link, warp_finished_at },
        { type: 'warp_state', warp_state: answer.state },
      );
    }
    if (answer.state === 'CANCELLED' && !interrupted) executions.requestStop(execution.key, 'cancelled_at_warp');
  }

  #othersWait(): boolean {
    return this.deps.capacityWaiters.isShort || this.deps.queue.isShortOfSlots();
  }

  async #stopIdleAgents(): Promise<void> {
    const { executions, queue, capacityWaiters } = this.deps;
    if (!this.#othersWait()) return;
    const isInTheWay = (agent: Execution): boolean =>
      this.isIdle(agent.key) && (capacityWaiters.wouldUnblock(agent) || queue.isShortOfSlots());
    let unanswered = 0;
    for (const execution of executions.finishedAtWarp()) {
      if (unanswered === MAX_UNANSWERED || !this.#othersWait()) return;
      if (!isInTheWay(execution)) continue;
      // A follow-up may have reached the agent since Warp was last asked.
      if (!(await this.ask(execution))) unanswered++;
      else if (isInTheWay(execution)) {
        executions.requestStop(execution.key, 'idle');
        capacityWaiters.markStopping(execution);
      }
    }
  }
}
