import { steadyNow, within } from '../async/timers.js';
import type { Prebuild } from '../config/prebuilds.js';
import type { Foundation } from '../runs/core.js';
import type { Feature, RunServices } from '../runs/feature.js';
import type { SuppliedSandbox, WantedSandbox } from '../runs/lifecycle/hooks.js';
import { type PeriodicTask, PeriodicTasks } from '../runs/scheduling/periodic-tasks.js';
import type { Execution } from '../runs/store/execution.js';
import type { Builds } from './builds.js';
import type { PreparedStandbys } from './prepared-standbys.js';
import type { Supplier } from './supplier.js';

const CHECK_INTERVAL_MS = 5000;
const STOP_MS = 2000;

interface Dependencies extends Pick<Foundation, 'settings' | 'log'> {
  runs: RunServices;
  builds: Builds;
  supplier: Supplier;
  preparedStandbys: PreparedStandbys;
}

/** Joins prebuilds to the life of executions, and keeps them built in the background. */
export class PrebuildsFeature implements Feature {
  readonly #tasks: PeriodicTasks;
  #building: PeriodicTask | undefined;
  #sweepAt = 0;

  constructor(private readonly deps: Dependencies) {
    this.#tasks = new PeriodicTasks(deps.log);
  }

  start(): void {
    const { runs, settings } = this.deps;
    const interval = Math.min(settings.sweep_interval, CHECK_INTERVAL_MS);
    const building = this.#tasks.start('building prebuilds', { interval }, () => this.#keepBuilt());
    this.#building = building;
    runs.engineHealth.on('up', building.trigger);
    if (settings.prebuilds.length > 0) runs.events.subscribe(({ type }) => type === 'launched' && building.trigger());
  }

  /** A build under way is given up, and the next start begins it again. */
  async stop(): Promise<void> {
    const { builds, preparedStandbys } = this.deps;
    builds.pause(Infinity);
    await within(STOP_MS, Promise.all([this.#tasks.stop(), preparedStandbys.discardAll()]));
  }

  supplySandbox(execution: Execution, wanted: WantedSandbox): Promise<SuppliedSandbox | undefined> {
    return this.deps.supplier.supply(execution, wanted);
  }

  releaseCapacity(): void {
    this.deps.builds.pause();
    void this.deps.preparedStandbys.discardAll();
  }

  async rebuild(prebuild: Prebuild): Promise<void> {
    await this.deps.builds.request(prebuild);
    this.#building?.trigger();
  }

  /** Sweeps and builds take turns, so that a sweep never sees an image that has yet to be recorded. */
  async #keepBuilt(): Promise<void> {
    const { builds, preparedStandbys, runs, settings } = this.deps;
    preparedStandbys.expire();
    if (runs.engineHealth.facts && steadyNow() >= this.#sweepAt) {
      this.#sweepAt = steadyNow() + settings.sweep_interval;
      await builds.sweep();
    }
    if (await builds.buildDue()) this.#building?.trigger();
  }
}
