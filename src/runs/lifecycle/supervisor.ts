import { setTimeout as sleep } from 'node:timers/promises';
import type { Notifier } from '../../async/notifier.js';
import { sleepUnlessAborted } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { SandboxStatus } from '../../engine/sandboxes.js';
import type { Core } from '../core.js';
import type { LogCapture } from '../logs/log-capture.js';
import { LONG_WARP_TIMEOUT_MS, SHORT_WARP_TIMEOUT_MS, type WarpPoller } from '../scheduling/warp-poller.js';
import { type Execution, idsOf } from '../store/execution.js';
import { endingOf } from './ending.js';

interface Dependencies extends Pick<Core, 'db' | 'engine' | 'engineHealth' | 'executions' | 'log'> {
  capture: LogCapture;
  warpPoller: WarpPoller;
  settings: Pick<Settings, 'cancel_grace'>;
}

/** Handles the `running` state: copies the log, enforces the deadline, sends stop signals and records the exit. */
export class Supervisor {
  constructor(private readonly deps: Dependencies) {}

  async supervise(execution: Execution, notifier: Notifier): Promise<void> {
    const { sandbox } = execution;
    if (!sandbox) throw new Error('A running execution has no sandbox.');

    const abort = new AbortController();
    const following = this.#copyLog(execution, sandbox, notifier, abort.signal);
    try {
      while (await this.#check(execution.key, sandbox, notifier));
    } finally {
      abort.abort();
      await following;
    }
  }

  /** Checks the sandbox once, and waits for a reason to check again. Resolves to false once the execution has ended. */
  async #check(key: number, sandbox: string, notifier: Notifier): Promise<boolean> {
    const { executions, engineHealth, warpPoller } = this.deps;
    if (!engineHealth.facts) await notifier.race(engineHealth.whenUp());
    const status = await this.#status(sandbox, key);
    if (status.state !== 'running') {
      // The CLI also exits 1 after an interrupted turn, and only Warp can tell that from a failure.
      const last = executions.get(key);
      if (status.state === 'stopped' && status.exitCode === 1 && !last.stop_reason) await warpPoller.ask(last);
      const ended = executions.get(key);
      executions.end(ended, endingOf(ended, status));
      return false;
    }

    const deadline = executions.get(key).deadline_at ?? Infinity;
    if (Date.now() >= deadline) await this.#timeOut(executions.get(key));
    const execution = executions.get(key);
    const next = execution.stop_reason ? await this.#stop(execution, sandbox, status.signalled) : deadline;
    await notifier.wait(next - Date.now());
    return true;
  }

  /** An agent that has done its work, and only waits for a follow-up, has not run out of time. */
  async #timeOut(execution: Execution): Promise<void> {
    const { executions, warpPoller } = this.deps;
    if (execution.stop_reason) return;
    // An agent that was last seen at work is not given extra time by a slow Warp.
    const timeout = warpPoller.isIdle(execution.key) ? LONG_WARP_TIMEOUT_MS : SHORT_WARP_TIMEOUT_MS;
    const answered = await warpPoller.ask(execution, timeout);
    executions.requestStop(execution.key, answered && warpPoller.isIdle(execution.key) ? 'idle' : 'timeout');
  }

  async #status(sandbox: string, key: number): Promise<SandboxStatus> {
    const { engine, executions } = this.deps;
    const status = await engine.sandboxes.status(sandbox);
    const unexplainedKill =
      status.state === 'stopped' && status.exitCode === 137 && !status.oomKilled && !status.signalled;
    if (!unexplainedKill || executions.get(key).kill_at !== null) return status;
    // The engine can learn of an OOM kill after the exit that it caused.
    await sleep(250);
    const again = await engine.sandboxes.status(sandbox);
    return again.state === 'stopped' ? again : status;
  }

  /** Sends the signal that is due, and resolves to the time at which to check again. */
  async #stop(execution: Execution, sandbox: string, signalled: boolean): Promise<number> {
    const { db, engine, executions, settings } = this.deps;
    const killAt = execution.kill_at ?? Date.now() + (settings.cancel_grace ?? execution.spec.grace);
    if (execution.kill_at === null) {
      executions.update(execution, { kill_at: killAt });
      await db.durable();
    }
    // A second SIGTERM would cut the snapshot short. After a crash, the engine knows whether the first went out.
    if (!execution.stop_forced && !execution.term_sent) {
      if (!signalled) await engine.sandboxes.signal(sandbox, 'SIGTERM');
      executions.update(execution, { term_sent: 1 }, { type: 'signalled', signal: 'SIGTERM' });
    }
    if (!execution.stop_forced && Date.now() < killAt) return killAt;
    await engine.sandboxes.signal(sandbox, 'SIGKILL');
    executions.addEvent(execution.key, { type: 'signalled', signal: 'SIGKILL' });
    return Date.now() + 5000;
  }

  async #copyLog(execution: Execution, sandbox: string, notifier: Notifier, signal: AbortSignal): Promise<void> {
    const { capture, engineHealth, log } = this.deps;
    while (!signal.aborted) {
      if (engineHealth.facts) {
        await capture.follow(execution, sandbox, signal).catch((err: unknown) => {
          if (!signal.aborted) log.debug({ ...idsOf(execution), err }, 'the log stream broke');
        });
        // The stream's end is often the first sign of the exit.
        notifier.notify();
      }
      await sleepUnlessAborted(250, signal);
    }
  }
}
