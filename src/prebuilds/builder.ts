import { isSameImage, type Prebuild } from '../config/prebuilds.js';
import type { EngineFacts } from '../engine/engine.js';
import type { EngineBuiltImages } from '../engine/images.js';
import type { Shape } from '../engine/sandboxes.js';
import type { Foundation } from '../runs/core.js';
import type { RunServices } from '../runs/feature.js';
import type { ShapeRequest } from '../runs/sandboxes/shape-request.js';
import type { Standby } from '../runs/sandboxes/standby.js';
import { formatSize } from '../text/size.js';
import type { BuildLog } from './build-log.js';
import { BuildSteps } from './build-steps.js';
import { Demand } from './demand.js';
import { type NetworkLender, withNetwork } from './network.js';
import type { PreparedStandbys } from './prepared-standbys.js';
import type { Build, Measures } from './store.js';
import type { Variables } from './variables.js';

const DISK_CHECK_MS = 250;

/** One build under way. */
export interface Job {
  prebuild: Prebuild;
  facts: EngineFacts;
  variables: Variables;
  log: BuildLog;
  signal: AbortSignal;
}

interface Dependencies extends Pick<Foundation, 'db' | 'engine' | 'settings'> {
  runs: RunServices;
  network: NetworkLender | undefined;
  preparedStandbys: PreparedStandbys;
}

/** Builds a prebuild once: as an image where the engine can make one, and otherwise as one standby. */
export class Builder {
  constructor(private readonly deps: Dependencies) {}

  async build(job: Job): Promise<Build> {
    const { engine, runs } = this.deps;
    const { shape } = await runs.shapes.resolve({ image: job.prebuild.image, sidecars: [] }, job.facts, Date.now());
    const { builtImages } = engine;
    if (builtImages && (await builtImages.canBuildFrom(shape.image))) return this.#buildImage(job, shape, builtImages);
    return this.#buildStandby(job, shape);
  }

  async #buildImage(job: Job, shape: Shape, builtImages: EngineBuiltImages): Promise<Build> {
    const { standby, build } = await this.#buildIn(job, { ...shape, background: true });
    try {
      // An engine may keep an image both packed and unpacked.
      this.#checkRoom(2 * build.bytes);
      job.log.say(`Making an image of ${formatSize(build.bytes)}`);
      return { ...build, imageId: await builtImages.commit(standby.name) };
    } finally {
      await this.deps.runs.standbys.discard(standby);
    }
  }

  /** Until a run has shown which shape it needs, the build only shows that the prebuild's settings work. */
  async #buildStandby(job: Job, bareShape: Shape): Promise<Build> {
    const { preparedStandbys, runs } = this.deps;
    if (!preparedStandbys.hasPools(job.prebuild)) await this.#wantLikelyShape(job);
    const pool = preparedStandbys.incomplete(job.prebuild);
    const named = pool && (await runs.shapes.resolve(pool.request, job.facts, Date.now()));
    const { standby, build } = await this.#buildIn(job, named?.shape ?? bareShape);
    if (named) preparedStandbys.add(pool, named, { standby, builtAt: build.builtAt });
    else await runs.standbys.discard(standby);
    return build;
  }

  /** That is the shape of the environment's newest execution, or else a warm shape with the prebuild's image. */
  async #wantLikelyShape({ prebuild, facts }: Job): Promise<void> {
    const { db, preparedStandbys, runs, settings } = this.deps;
    const newest = runs.executions.findByKey(Demand.read(db).for(prebuild).newestKey);
    const wanted = newest?.spec ?? settings.warm_shapes.find(({ image }) => isSameImage(image, prebuild.image));
    if (!wanted) return;
    const request: ShapeRequest = { ...wanted, additions: runs.hooks.addToShape(newest) };
    preparedStandbys.want(prebuild, (await runs.shapes.resolve(request, facts)).name, request);
  }

  /** Makes a sandbox and builds in it. The caller must keep or discard the sandbox. */
  async #buildIn(job: Job, shape: Shape): Promise<{ standby: Standby; build: Build }> {
    const { standbys } = this.deps.runs;
    job.signal.throwIfAborted();
    this.#checkRoom(0);
    const standby = await standbys.make(shape, job.signal);
    const interruption = Promise.withResolvers<never>();
    const onAbort = (): void => interruption.reject(job.signal.reason);
    job.signal.addEventListener('abort', onAbort);
    const diskWatch = setInterval(() => {
      Promise.try(() => this.#checkRoom(0)).catch(interruption.reject);
    }, DISK_CHECK_MS);
    try {
      job.signal.throwIfAborted();
      const measures = await Promise.race([this.#runSteps(job, standby.name, shape), interruption.promise]);
      return { standby, build: { ...measures, builtAt: Date.now(), baseImageId: shape.image.id } };
    } catch (error) {
      await standbys.discard(standby);
      throw error;
    } finally {
      clearInterval(diskWatch);
      job.signal.removeEventListener('abort', onAbort);
    }
  }

  #runSteps(job: Job, sandbox: string, shape: Shape): Promise<Measures> {
    const { engine, network, settings } = this.deps;
    const steps = new BuildSteps({ ...job, engine, settings, sandbox, image: shape.image });
    return withNetwork(network, { sandbox, shape, env: job.variables.environment() }, (env) => steps.run(env));
  }

  /** Launches wait below `min_free_space`, so a build gives up at twice that. */
  #checkRoom(needed: number): void {
    const { runs, settings } = this.deps;
    const floor = 2 * settings.min_free_space + needed;
    const folder = runs.queue.folderLowOnSpace(floor);
    if (folder) throw new Error(`The build needs ${formatSize(floor)} free on the disk of ${folder}, which has less.`);
  }
}
