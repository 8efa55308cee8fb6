import { steadyNow, within } from '../async/timers.js';
import type { Prebuild } from '../config/prebuilds.js';
import type { Foundation } from '../runs/core.js';
import type { RunServices } from '../runs/feature.js';
import type { SuppliedSandbox, WantedSandbox } from '../runs/lifecycle/hooks.js';
import { runCommand } from '../runs/sandboxes/command.js';
import type { Execution } from '../runs/store/execution.js';
import { duration } from '../text/duration.js';
import { overridesRepositories } from '../warp/cli.js';
import { BuildLog } from './build-log.js';
import type { Builds } from './builds.js';
import { onBuiltImage } from './built-shape.js';
import { isFor } from './demand.js';
import './events.js';
import { EXIT_OUTDATED, updateCommand, withCredentials } from './git.js';
import { type NetworkLender, withNetwork } from './network.js';
import type { PreparedStandbys } from './prepared-standbys.js';
import type { Build, PrebuildStore } from './store.js';
import { FORGE_TOKEN, Variables } from './variables.js';

const UPDATE_TIMEOUT_MS = 30_000;
/** After an update has timed out, runs do not wait for another for this long. */
const REST_MS = 300_000;

interface Dependencies extends Pick<Foundation, 'engine' | 'settings'> {
  runs: RunServices;
  store: PrebuildStore;
  builds: Builds;
  network: NetworkLender | undefined;
  preparedStandbys: PreparedStandbys;
}

type Taken = SuppliedSandbox & Pick<Build, 'builtAt'>;

/** Gives an execution a sandbox from its prebuild, with the repositories up to date, or else records why it cannot. */
export class Supplier {
  readonly #restsUntil = new Map<Prebuild, number>();

  constructor(private readonly deps: Dependencies) {}

  async supply(execution: Execution, wanted: WantedSandbox): Promise<SuppliedSandbox | undefined> {
    const { runs, settings } = this.deps;
    const { executions } = runs;
    const { spec } = execution;
    // An earlier attempt at this launch may have had a prebuild.
    if (execution.prebuild) executions.update(execution, { prebuild: null });
    const ofEnvironment = settings.prebuilds.filter(({ environment_id }) => environment_id === spec.environment_id);
    const prebuild = ofEnvironment.find((one) => isFor(one, spec)) ?? ofEnvironment[0];
    if (!prebuild) return undefined;

    let taken: Taken | undefined;
    try {
      const token = this.#tokenOfEligible(execution, prebuild);
      taken = await this.#take(prebuild, wanted);
      await this.#update(prebuild, taken, token);
      const { name } = prebuild;
      const built_at = new Date(taken.builtAt).toISOString();
      executions.update(execution, { prebuild: name }, { type: 'prebuild_used', prebuild: name, built_at });
      return taken;
    } catch (error) {
      if (taken) void runs.standbys.discard(taken.standby);
      this.#recordSkip(execution, prebuild, (error as Error).message);
      return undefined;
    }
  }

  /** Returns the run's token for the forge, if it has one. It throws if the prebuild cannot serve such a run. */
  #tokenOfEligible(execution: Execution, prebuild: Prebuild): string | undefined {
    const { secretStore } = this.deps.runs;
    if (!isFor(prebuild, execution.spec)) throw new Error(`It is for the image ${prebuild.image}, not for the run's.`);
    if (steadyNow() < (this.#restsUntil.get(prebuild) ?? 0)) throw new Error('A recent update of it timed out.');
    if (execution.launch_attempts > 0) throw new Error('An earlier attempt to launch the run failed.');
    if (overridesRepositories(secretStore.find(execution.key)?.args ?? []))
      throw new Error("The run overrides its environment's repositories.");
    return secretStore.credentials(execution)?.env.get(FORGE_TOKEN);
  }

  async #take(prebuild: Prebuild, { request, named }: WantedSandbox): Promise<Taken> {
    const { builds, preparedStandbys, runs, store } = this.deps;
    const { build, failure } = store.find(prebuild);
    const lastFailure = failure ? ` Its last build failed: ${failure.message}` : '';
    if (!build) throw new Error(`It has not been built yet.${lastFailure}`);
    if (!build.imageId) {
      const prepared = preparedStandbys.take(prebuild, named, request);
      if (prepared) return { ...named, ...prepared, warm: true };
      throw new Error(`It has no standby ready for this run's images, limits and contract.${lastFailure}`);
    }

    if (Date.now() - build.builtAt > prebuild.max_age)
      throw new Error(`It is older than its max_age of ${duration(prebuild.max_age)}.${lastFailure}`);
    if (build.baseImageId !== named.shape.image.id) {
      builds.markOutdated(prebuild, build);
      throw new Error(`The image ${prebuild.image} has changed since it was built.${lastFailure}`);
    }
    const shape = onBuiltImage(named.shape, build.imageId, build.bytes);
    const prebuilt = { name: JSON.stringify([named.name, prebuild.name]), shape };
    const taking = runs.standbys.take(prebuilt);
    // A run waits for a copy of the workspace no longer than a clone and a set-up would take.
    const limit = Math.max(build.firstMs, UPDATE_TIMEOUT_MS);
    const taken = await within(limit, taking);
    if (taken) return { ...prebuilt, ...taken, builtAt: build.builtAt };
    taking.then(({ standby }) => runs.standbys.discard(standby)).catch(() => undefined);
    throw new Error(`Its sandbox took over ${duration(limit)} to make.`);
  }

  /** Of the run's variables git gets only the token, since others could send it to a forge of the author's choice. */
  async #update(prebuild: Prebuild, taken: Taken, token: string | undefined): Promise<void> {
    const { builds, engine, network, settings } = this.deps;
    const variables =
      prebuild.access === 'shared'
        ? Variables.own(prebuild, settings)
        : Variables.withRunToken(prebuild, settings, token);
    const sandbox = taken.standby.name;
    const updateOne = async (url: string, env: Map<string, string>): Promise<void> => {
      const log = new BuildLog(variables.masker());
      const command = updateCommand(url, withCredentials(prebuild, env));
      const status = await runCommand(engine, sandbox, { ...command, timeout: UPDATE_TIMEOUT_MS, onOutput: log.write });
      if (status === 0) return;
      log.flush();
      if (status === 'timeout') this.#restsUntil.set(prebuild, steadyNow() + REST_MS);
      if (status === EXIT_OUTDATED) builds.markOutdated(prebuild, taken);
      const cause = status === 'timeout' ? `It took over ${duration(UPDATE_TIMEOUT_MS)}.` : log.lastLine();
      throw new Error(`Cannot update ${url}: ${cause}`);
    };
    await withNetwork(network, { sandbox, shape: taken.shape, env: variables.environment() }, (env) =>
      Promise.all(prebuild.repos.map((url) => updateOne(url, env))),
    );
  }

  /** A launch that waits for room asks again and again, so a cause is recorded only when it is new. */
  #recordSkip(execution: Execution, { name }: Prebuild, cause: string): void {
    const { events, executions } = this.deps.runs;
    if (events.detailsOf(execution.key, 'prebuild_skipped').at(-1)?.cause !== cause)
      executions.update(execution, {}, { type: 'prebuild_skipped', prebuild: name, cause });
  }
}
