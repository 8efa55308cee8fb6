import { setImmediate } from 'node:timers/promises';
import { within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { Core } from '../core.js';
import { DISK_CHECK_MS, type DiskGuard } from '../disk/disk-guard.js';
import type { LaunchLedger } from '../lifecycle/launch-ledger.js';
import type { Reconciler } from '../lifecycle/reconciler.js';
import type { ExecutionRunners } from '../lifecycle/runners.js';
import type { Reporters } from '../sandboxes/reporters.js';
import type { Standbys } from '../sandboxes/standbys.js';
import type { Workspaces } from '../sandboxes/workspaces.js';
import type { EventType } from '../store/events.js';
import { applyRetention } from '../store/retention.js';
import type { CapacityWaiters } from './capacity-waiters.js';
import type { Clock } from './clock.js';
import { type PeriodicTask, PeriodicTasks } from './periodic-tasks.js';
import type { Queue } from './queue.js';
import type { Warmer } from './warmer.js';
import type { WarpPoller } from './warp-poller.js';

/** How long each stage of stopping may take. */
const STOP_MS = 2000;
/** The events after which an execution's runner has something new to do. */
const WAKING_EVENTS = new Set<EventType>(['admitted', 'sandbox_adopted', 'stop_requested', 'superseded', 'ended']);

interface Dependencies extends Pick<
  Core,
  'db' | 'engine' | 'events' | 'executions' | 'history' | 'hooks' | 'logs' | 'engineHealth' | 'images' | 'log'
> {
  clock: Clock;
  diskGuard: DiskGuard;
  queue: Queue;
  capacityWaiters: CapacityWaiters;
  warpPoller: WarpPoller;
  runners: ExecutionRunners;
  reconciler: Reconciler;
  ledger: LaunchLedger;
  standbys: Standbys;
  reporters: Reporters;
  warmer: Warmer;
  workspaces: Workspaces;
  settings: Pick<Settings, 'sweep_interval' | 'warp_poll_interval' | 'retention' | 'log_total_limit'>;
}

/** Decides when each part of `runs` does its work: on a timer, after an event, or when the engine reports a change. */
export class Scheduler {
  readonly #tasks: PeriodicTasks;
  readonly #abort = new AbortController();
  #watchingEngine: Promise<void> | undefined;
  #hadQueue = false;

  constructor(private readonly deps: Dependencies) {
    this.#tasks = new PeriodicTasks(deps.log);
  }

  start(): void {
    const { engineHealth, events, executions, history, ledger, reconciler, runners, settings, warmer } = this.deps;
    const { signal } = this.#abort;
    const tasks = this.#tasks;
    const rarely = { interval: settings.sweep_interval };
    const often = { interval: Math.min(settings.sweep_interval, 5000) };

    const poll = tasks.start('asking Warp', { interval: settings.warp_poll_interval / 12, debounce: 25 }, () =>
      this.deps.warpPoller.poll(),
    );
    const admit = tasks.start('admitting', often, () => this.#admit(poll));
    const warm = tasks.start('warming', often, () => warmer.warm(signal));
    const resolveWarmShapes = tasks.start('resolving warm shapes', rarely, () =>
      warmer.resolveWarmShapes().finally(warm.trigger),
    );
    const publish = tasks.start('publishing the ledger', { interval: Infinity, debounce: 1000 }, () =>
      ledger.publish(),
    );
    const sweep = tasks.start('sweeping the engine', rarely, () => this.#sweepEngine());
    tasks.start('guarding the disk', { interval: DISK_CHECK_MS }, () => this.deps.diskGuard.check());
    tasks.start('watching the clock', { interval: 1000 }, () => this.deps.clock.now());
    tasks.start('writing deferred changes', { interval: 1000 }, () => executions.writeDeferred());
    tasks.start('retention', rarely, () => applyRetention(this.deps, signal));
    tasks.start('indexing', often, async () => {
      while (!signal.aborted && history.indexTitles()) await setImmediate();
    });

    events.subscribeToCommits(({ key, type, state }) => {
      if (WAKING_EVENTS.has(type) && state !== 'queued') runners.wake(key);
      if (type === 'accepted' || type === 'ended' || type === 'finished') admit.trigger();
      if (type === 'launched' || type === 'ended') warm.trigger();
      if (type === 'launched') publish.trigger();
    });
    executions.deferred.on('added', (key) => runners.isActive(key) && runners.wake(key));
    engineHealth.on('sandboxChanged', (name) => {
      reconciler.sandboxChanged(name);
      warm.trigger();
    });
    engineHealth.on('up', () => {
      this.deps.reporters.forgetFailures();
      for (const task of [admit, warm, sweep, resolveWarmShapes]) task.trigger();
    });

    const interval = Math.min(settings.sweep_interval, 15_000);
    this.#watchingEngine = engineHealth.run((afterOutage) => reconciler.run(afterOutage), interval, signal);
    for (const { key } of executions.inStates('starting', 'running', 'reporting')) runners.wake(key);
  }

  /** Leaves agents running. */
  async stop(): Promise<void> {
    const { ledger, reporters, runners, standbys } = this.deps;
    this.#abort.abort();
    await within(STOP_MS, Promise.all([runners.stop(), this.#tasks.stop(), this.#watchingEngine]));
    const published = ledger.publish().catch(() => undefined);
    await within(STOP_MS, Promise.all([standbys.close(), reporters.removeAll(), published]));
  }

  #admit(poll: PeriodicTask): void {
    const { capacityWaiters, executions, hooks, queue, standbys } = this.deps;
    queue.admit();
    if (capacityWaiters.isShort || queue.folderLowOnSpace()) {
      void standbys.discardAll();
      hooks.releaseCapacity();
    }
    // When a queue forms, Warp is asked at once, because an idle agent may be holding a slot.
    const hasQueue = executions.count('queued') > 0;
    if (hasQueue && !this.#hadQueue) poll.trigger();
    this.#hadQueue = hasQueue;
  }

  async #sweepEngine(): Promise<void> {
    const { engine, engineHealth, images, ledger, workspaces } = this.deps;
    if (!engineHealth.facts) return;
    await ledger.publish({ evenIfUnchanged: true });
    await engine.sweep();
    await workspaces.expire();
    await workspaces.sweep();
    await images.sweep();
  }
}
