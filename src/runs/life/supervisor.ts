import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import type { Engine, SandboxStatus } from '../../engine/engine.js';
import type { Bell } from '../bell.js';
import type { EngineLink } from '../engine-link.js';
import { idsOf } from '../execution.js';
import type { Execution } from '../execution.js';
import type { Executions } from '../executions.js';
import type { LogCapture } from '../logs/log-capture.js';
import type { WarpWatch } from '../warp-watch.js';
import { endingOf } from './ending.js';

/** An agent's first moments are left free of the runtime's own calls to the engine. */
export const HEAD_START_MS = 40;

interface Dependencies {
  db: Database;
  engine: Engine;
  link: EngineLink;
  executions: Executions;
  capture: LogCapture;
  warpWatch: WarpWatch;
  settings: Pick<Settings, 'cancel_grace'>;
  log: Logger;
}

/** The `running` state: copies the log, keeps the deadline, passes on a stop, and sees the exit. */
export class Supervisor {
  constructor(private readonly deps: Dependencies) {}

  async step(execution: Execution, bell: Bell): Promise<void> {
    const { sandbox, running_at } = execution;
    if (!sandbox) throw new Error('A running execution has no sandbox.');
    if (Date.now() - (running_at ?? 0) < HEAD_START_MS) await sleep(HEAD_START_MS);

    const abort = new AbortController();
    const following = this.#follow(execution, sandbox, bell, abort.signal);
    try {
      while (await this.#check(execution.key, sandbox, bell));
    } finally {
      abort.abort();
      await following;
    }
  }

  /** Looks once, then waits for a reason to look again. False when the execution has ended. */
  async #check(key: number, sandbox: string, bell: Bell): Promise<boolean> {
    const { executions, link, warpWatch } = this.deps;
    if (!link.facts) await bell.race(link.whenUp(), () => false);
    const status = await this.#status(sandbox, key);
    if (status.state !== 'running') {
      // Only Warp can tell a failure from the CLI's giving up on an interrupted turn.
      const last = executions.get(key);
      if (status.state === 'stopped' && status.exitCode === 1 && !last.stop_reason) await warpWatch.ask(last);
      const ended = executions.get(key);
      executions.end(ended, endingOf(ended, status));
      return false;
    }

    const deadline = executions.get(key).deadline_at ?? Infinity;
    if (Date.now() >= deadline) await this.#timeOut(executions.get(key));
    const execution = executions.get(key);
    const next = execution.stop_reason ? await this.#stop(execution, sandbox, status.signalled) : deadline;
    await bell.wait(next - Date.now());
    return true;
  }

  /** An agent that has done its work, and only waits for a follow-up, has not run out of time. */
  async #timeOut(execution: Execution): Promise<void> {
    const { executions, warpWatch } = this.deps;
    if (execution.stop_reason) return;
    // An agent that was last seen at work is not given extra time by a slow Warp.
    const patience = warpWatch.isIdle(execution.key) ? warpWatch.patientTimeout : warpWatch.timeout;
    const answered = await warpWatch.ask(execution, patience);
    executions.requestStop(execution.key, answered && warpWatch.isIdle(execution.key) ? 'idle' : 'timeout');
  }

  async #status(sandbox: string, key: number): Promise<SandboxStatus> {
    const { engine, executions } = this.deps;
    const status = await engine.status(sandbox);
    const bareKill = status.state === 'stopped' && status.exitCode === 137 && !status.oomKilled && !status.signalled;
    if (!bareKill || executions.get(key).kill_at !== null) return status;
    // The engine can learn of an OOM kill after the exit that it caused.
    await sleep(250);
    const again = await engine.status(sandbox);
    return again.state === 'stopped' ? again : status;
  }

  /** Sends the signal that is due, and says when to look again. */
  async #stop(execution: Execution, sandbox: string, signalled: boolean): Promise<number> {
    const { db, engine, executions, settings } = this.deps;
    const killAt = execution.kill_at ?? Date.now() + (settings.cancel_grace ?? execution.spec.grace);
    if (execution.kill_at === null) {
      executions.step(execution, { kill_at: killAt });
      await db.durable();
    }
    // A second SIGTERM would cut the snapshot short. After a crash, the engine knows whether the first went out.
    if (!execution.stop_forced && !execution.term_sent) {
      if (!signalled) await engine.signal(sandbox, 'SIGTERM');
      executions.step(execution, { term_sent: 1 }, { type: 'signalled', signal: 'SIGTERM' });
    }
    if (!execution.stop_forced && Date.now() < killAt) return killAt;
    await engine.signal(sandbox, 'SIGKILL');
    executions.note(execution.key, { type: 'signalled', signal: 'SIGKILL' });
    return Date.now() + 5000;
  }

  async #follow(execution: Execution, sandbox: string, bell: Bell, signal: AbortSignal): Promise<void> {
    const { capture, link, log } = this.deps;
    while (!signal.aborted) {
      if (link.facts) {
        await capture.follow(execution, sandbox, signal).catch((err: unknown) => {
          if (!signal.aborted) log.debug({ ...idsOf(execution), err }, 'the log stream broke');
        });
        // The stream's end is often the first sign of the exit.
        bell.ring();
      }
      await sleep(250, undefined, { signal }).catch(() => undefined);
    }
  }
}
