import { setTimeout as sleep } from 'node:timers/promises';
import type { Notifier } from '../../async/notifier.js';
import { sleepUnlessAborted, steadyNow, within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { SandboxStatus } from '../../engine/sandboxes.js';
import type { Core } from '../core.js';
import type { LogCapture } from '../logs/log-capture.js';
import type { Clock } from '../scheduling/clock.js';
import { LONG_WARP_TIMEOUT_MS, SHORT_WARP_TIMEOUT_MS, type WarpPoller } from '../scheduling/warp-poller.js';
import { type Execution, idsOf } from '../store/execution.js';
import { endingOf, EXIT_KILLED } from './ending.js';

/** How long a sandbox may take to stop after SIGKILL, before the attempt counts as failed. */
const KILL_MS = 5000;
/** How long a signal waits for its record to reach a slow disk. */
const RECORD_MS = 1000;

interface Dependencies extends Pick<Core, 'db' | 'engine' | 'engineHealth' | 'executions' | 'log'> {
  capture: LogCapture;
  clock: Clock;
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

  /** Stops an agent that has been launched but is still `starting`, because the disk has refused the change of state. */
  async stopIfDue(key: number, sandbox: string, notifier: Notifier): Promise<void> {
    const status = await this.deps.engine.sandboxes.status(sandbox);
    if (status.state === 'running') await this.#enforce(key, sandbox, status.signalled, notifier);
  }

  /** Checks the sandbox once, and waits for a reason to check again. Resolves to false once the execution has ended. */
  async #check(key: number, sandbox: string, notifier: Notifier): Promise<boolean> {
    const { engineHealth } = this.deps;
    if (!engineHealth.facts) await notifier.race(engineHealth.whenUp());
    const status = await this.#status(sandbox, key);
    if (status.state !== 'running') {
      await this.#end(key, status);
      return false;
    }

    const timeLeft = await this.#enforce(key, sandbox, status.signalled, notifier);
    if (timeLeft > 0) await notifier.wait(timeLeft);
    return true;
  }

  /** Acts on the deadline and on a request to stop. Resolves to how long it may be until the next call. */
  async #enforce(key: number, sandbox: string, signalled: boolean, notifier: Notifier): Promise<number> {
    const { clock, executions } = this.deps;
    if (clock.now() >= (executions.get(key).deadline_at ?? Infinity)) await this.#timeOut(executions.get(key));
    const now = clock.now();
    const execution = executions.get(key);
    if (!execution.stop_reason) return (execution.deadline_at ?? Infinity) - now;
    await this.#stop(execution, sandbox, signalled, notifier);
    return 0;
  }

  async #end(key: number, status: Exclude<SandboxStatus, { state: 'running' }>): Promise<void> {
    const { engineHealth, executions, warpPoller } = this.deps;
    const stopped = status.state === 'stopped' ? status : undefined;
    const last = executions.get(key);
    // The CLI also exits 1 after an interrupted turn, and only Warp can tell that from a failure.
    if (stopped?.exitCode === 1 && !last.stop_reason) await warpPoller.ask(last);
    // The engine's clock may differ from this one, so its time is taken only for an exit that nobody was there to see.
    const wasUnseen = stopped && stopped.stoppedAt < engineHealth.upSince;
    const endedAt = wasUnseen ? Math.max(stopped.stoppedAt, last.running_at ?? 0) : undefined;
    const ended = executions.get(key);
    executions.end(ended, endingOf(ended, status), endedAt);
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
      status.state === 'stopped' && status.exitCode === EXIT_KILLED && !status.oomKilled && !status.signalled;
    if (!unexplainedKill || executions.get(key).kill_at !== null) return status;
    // The engine can learn of an OOM kill after the exit that it caused.
    await sleep(250);
    const again = await engine.sandboxes.status(sandbox);
    return again.state === 'stopped' ? again : status;
  }

  /** Sends the signal that is due, and waits for a reason to check again. A full disk does not hold it up. */
  async #stop(execution: Execution, sandbox: string, signalled: boolean, notifier: Notifier): Promise<void> {
    const { clock, db, engine, executions, settings } = this.deps;
    const { key, stop_forced, term_sent } = execution;
    if (execution.kill_at === null) {
      executions.updateOrDefer(execution, { kill_at: Date.now() + (settings.cancel_grace ?? execution.spec.grace) });
      await within(RECORD_MS, db.durable());
    }
    // A second SIGTERM would cut the snapshot short. After a crash, the engine knows whether the first went out.
    if (!stop_forced && !term_sent) {
      if (!signalled) await engine.sandboxes.signal(sandbox, 'SIGTERM');
      executions.updateOrDefer(execution, { term_sent: 1 }, { type: 'signalled', signal: 'SIGTERM' });
    }
    const now = clock.now();
    const graceLeft = stop_forced ? 0 : (executions.get(key).kill_at ?? now) - now;
    await (graceLeft > 0 ? notifier.wait(graceLeft) : this.#kill(execution, sandbox, notifier));
  }

  async #kill(execution: Execution, sandbox: string, notifier: Notifier): Promise<void> {
    const { engine, executions } = this.deps;
    await engine.sandboxes.signal(sandbox, 'SIGKILL');
    executions.updateOrDefer(execution, {}, { type: 'signalled', signal: 'SIGKILL' });
    const giveUpAt = steadyNow() + KILL_MS;
    while ((await engine.sandboxes.status(sandbox)).state === 'running') {
      if (steadyNow() >= giveUpAt) throw new Error('The sandbox still runs after SIGKILL.');
      await notifier.wait(giveUpAt - steadyNow());
    }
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
