import { setTimeout as sleep } from 'node:timers/promises';
import type { Notifier } from '../../async/notifier.js';
import { within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import type { Engine, EngineFacts } from '../../engine/engine.js';
import { EngineUnavailable, LaunchError, NoCapacity } from '../../engine/errors.js';
import type { Shape } from '../../engine/sandboxes.js';
import { AGENT_ENTRYPOINT, AGENT_MOUNT, skipsInitialTurn, withIdleWindow } from '../../warp/cli.js';
import type { Images, Resolved } from '../sandboxes/images.js';
import { type Mark, probe, readMark } from '../sandboxes/probe.js';
import type { Sandboxes } from '../sandboxes/sandboxes.js';
import { isExportable, launchScript } from '../sandboxes/script.js';
import type { Shapes } from '../sandboxes/shapes.js';
import type { Standby } from '../sandboxes/standby.js';
import type { NamedShape, Standbys } from '../sandboxes/standbys.js';
import type { CapacityWaiters } from '../scheduling/capacity-waiters.js';
import type { EngineHealth } from '../scheduling/engine-health.js';
import type { WarpPoller } from '../scheduling/warp-poller.js';
import type { SecretStore } from '../secrets/secret-store.js';
import type { Secrets } from '../secrets/secret-values.js';
import { type Execution, type Failure, tagOf } from '../store/execution.js';
import type { Executions } from '../store/executions.js';
import { CANCELLED, failed, LOST } from './ending.js';
import type { HookSlot, Launch } from './hooks.js';
import type { LaunchLedger } from './launch-ledger.js';

const ATTEMPTS = 3;
const MARK_MS = 30_000;
/** Longer than this in the queue, or than `SLOW_MS` on images, and Warp may have cancelled the run meanwhile. */
const WAITED_MS = 200;
const SLOW_MS = 2000;

interface Dependencies {
  db: Database;
  engine: Engine;
  engineHealth: EngineHealth;
  executions: Executions;
  secretStore: SecretStore;
  images: Images;
  shapes: Shapes;
  sandboxes: Sandboxes;
  standbys: Standbys;
  capacityWaiters: CapacityWaiters;
  ledger: LaunchLedger;
  warpPoller: WarpPoller;
  hooks: HookSlot;
  settings: Pick<Settings, 'run_timeout' | 'image_entrypoint' | 'idle_on_complete'>;
}

type Prepared = NamedShape & { images: Resolved[]; standby: Standby; warm: boolean };

/** The `starting` state. */
export class Launcher {
  constructor(private readonly deps: Dependencies) {}

  /** Makes what progress it can. It may return with the execution still `starting`, and is then called again. */
  async step(execution: Execution, notifier: Notifier): Promise<void> {
    const { executions, engineHealth, ledger, capacityWaiters, secretStore } = this.deps;
    const stopped = (): boolean => executions.get(execution.key).stop_reason !== null;
    const { facts } = engineHealth;
    if (execution.stop_reason && !execution.sandbox) return void executions.end(execution, CANCELLED);
    if (!facts) return void (await notifier.race(engineHealth.whenUp(), () => !execution.sandbox && stopped()));
    if (execution.sandbox) return this.#recover(execution, execution.sandbox);
    if (ledger.adopt(execution)) return;
    if (engineHealth.unsafe) return notifier.wait(1000);

    const secrets = secretStore.open(execution.key);
    if (!secrets)
      return this.#fail(execution, 'secrets_lost', "The key to the run's secrets was lost.", 'Start the run again.');
    const stopWaiting = capacityWaiters.add(execution);
    const preparing = this.#prepare(execution, facts, stopped);
    let prepared: Prepared | undefined;
    try {
      prepared = await notifier.race(preparing, stopped);
      if (!prepared) return;
      const launch = { env: secretStore.environment(execution, secrets), args: this.#arguments(secrets.args) };
      await this.deps.hooks.current?.launching(execution, prepared.standby.name, launch);
      if (!stopped() && !engineHealth.unsafe) await this.#launch(execution, secrets, launch, prepared, facts);
    } catch (error) {
      if (error instanceof NoCapacity && capacityWaiters.canWait(execution, error))
        executions.addEvent(execution.key, { type: 'waiting_for_room', cause: error.message });
      else await this.#failed(execution, error);
    } finally {
      stopWaiting();
      // A standby that no execution has on record goes, whenever it is ready.
      void preparing.then(
        (unused) =>
          unused && this.deps.sandboxes.holds(unused.standby.name)
            ? this.deps.standbys.discard(unused.standby)
            : undefined,
        () => undefined,
      );
    }
  }

  async #prepare(execution: Execution, facts: EngineFacts, stopped: () => boolean): Promise<Prepared | undefined> {
    const { executions, hooks, shapes, standbys, warpPoller } = this.deps;
    const begun = Date.now();
    // A retry may be for an image that has just been removed, so it shares no earlier check.
    const since = execution.launch_attempts > 0 ? begun : execution.accepted_at;
    const waited = begun - execution.accepted_at > WAITED_MS;
    const [resolved] = await Promise.all([
      shapes.resolve({ ...execution.spec, additions: hooks.current?.shaping(execution) }, facts, since),
      waited && warpPoller.ask(execution),
    ]);
    if (Date.now() - begun > SLOW_MS + (waited ? warpPoller.timeout : 0)) await warpPoller.ask(execution);

    for (const { name: image, image: found, pulled, unchecked } of resolved.images) {
      if (pulled) executions.addEvent(execution.key, { type: 'image_pulled', image, id: found.id });
      if (unchecked) executions.addEvent(execution.key, { type: 'image_unchecked', image, cause: unchecked });
    }
    return stopped() ? undefined : { ...resolved, ...(await standbys.take(resolved)) };
  }

  async #launch(
    execution: Execution,
    secrets: Secrets,
    launch: Launch,
    prepared: Prepared,
    facts: EngineFacts,
  ): Promise<void> {
    const { db, executions, images, ledger, sandboxes, settings, standbys, secretStore } = this.deps;
    const { standby, shape, warm } = prepared;
    const deadline_at = Date.now() + settings.run_timeout;
    const wrapped = settings.image_entrypoint && shape.image.entrypoint.length > 0;
    const used = prepared.images.map(({ name, image, unchecked }) => ({
      image: name,
      id: image.id,
      unchecked: !!unchecked,
    }));
    const recorded = db.transaction(() => {
      const workspace = shape.keepsWorkspace ? standby.name : null;
      const changes = {
        sandbox: standby.name,
        workspace,
        deadline_at,
        images: used,
        wrapped: wrapped ? 1 : 0,
      } as const;
      if (!executions.update(execution, changes, { type: 'sandbox_assigned', sandbox: standby.name, standby: warm }))
        return false;
      ledger.count(execution);
      secretStore.launched(execution.key, secrets);
      return true;
    });
    if (!recorded) return;
    sandboxes.release(standby.name);

    try {
      const durable = db.durable();
      standby.wake();
      const env = this.#environment(launch.env, shape);
      const script = launchScript(tagOf(execution), env, this.#argv(launch.args, shape, wrapped, facts));
      await durable;
      standby.feed(script.text);
      const mark = await this.#mark(standby);
      // With no mark, the next step finds out what became of the sandbox.
      if (!mark?.tag) return;
      db.transaction(() => {
        this.#running(execution, mark.partial ? script.unexportable : script.tooLong);
        images.touch(used.map(({ id }) => id));
      });
      standbys.want(prepared);
    } finally {
      standby.detach();
    }
  }

  /** A run that was made to wait for its first prompt keeps its own idle window. */
  #arguments(args: string[]): string[] {
    const { idle_on_complete: window } = this.deps.settings;
    return window === undefined || skipsInitialTurn(args) ? args : withIdleWindow(args, window);
  }

  #argv(args: string[], shape: Shape, wrapped: boolean, facts: EngineFacts): string[] {
    const program = facts.cli ?? (shape.sidecars.some(({ path }) => path === AGENT_MOUNT) ? AGENT_ENTRYPOINT : 'oz');
    return [...(wrapped ? shape.image.entrypoint : []), program, ...args];
  }

  /** The deadline is not passed on: with WARP_SANDBOX_DEADLINE the CLI quits five minutes early, and exits 0. */
  #environment(env: Map<string, string>, shape: Shape): Map<string, string> {
    // The sandbox's shell would drop these on their way from the image to the agent.
    for (const variable of shape.image.env) {
      const name = variable.slice(0, variable.indexOf('='));
      if (name && !isExportable(name) && !env.has(name)) env.set(name, variable.slice(name.length + 1));
    }
    return env;
  }

  /** An attach to a sandbox that has already exited stays open and silent, so its status is asked for too. */
  async #mark(standby: Standby): Promise<Mark | undefined> {
    const output = standby.firstOutput.then((text) => readMark(text ?? ''));
    for (const giveUpAt = Date.now() + MARK_MS; Date.now() < giveUpAt;) {
      const mark = await within(500, output);
      if (mark || (await this.deps.engine.sandboxes.status(standby.name)).state !== 'running') return mark;
    }
    return undefined;
  }

  async #recover(execution: Execution, sandbox: string): Promise<void> {
    const { engine, executions, sandboxes } = this.deps;
    const finding = await probe(engine, sandbox);
    if (finding.is === 'launched') {
      this.#running(execution, finding.partial ? execution.spec.env_names.filter((name) => !isExportable(name)) : []);
    } else if (finding.is === 'broken') {
      const message = `The sandbox cannot start: ${finding.output.trim()}`;
      this.#fail(execution, 'container_start', message, "The task image needs a /bin/sh for the engine's platform.");
    } else if (finding.is === 'unknown') {
      executions.end(execution, executions.get(execution.key).stop_reason ? CANCELLED : LOST);
    } else {
      const attempts = execution.launch_attempts + 1;
      executions.update(
        execution,
        { sandbox: null, workspace: null, launch_attempts: attempts },
        { type: 'sandbox_discarded', sandbox },
      );
      void sandboxes.discard(sandbox);
      if (attempts < ATTEMPTS) return;
      const message = `${ATTEMPTS} sandboxes in a row stopped before the agent could start.`;
      this.#fail(
        execution,
        'container_start',
        message,
        "See the engine's own log, and check that memory is not too low.",
      );
    }
  }

  #running(execution: Execution, leftOut: string[]): void {
    const { executions } = this.deps;
    if (leftOut.length > 0) executions.addEvent(execution.key, { type: 'variables_left_out', names: leftOut });
    executions.update(execution, { state: 'running' }, { type: 'launched' });
  }

  /** Only an engine that is still there can have refused. What it refuses may be a race, as with a prune, so is retried. */
  async #failed(execution: Execution, error: unknown): Promise<void> {
    if (!(error instanceof LaunchError)) throw error;
    if (!(await this.deps.engineHealth.answers())) throw new EngineUnavailable(error.message);
    const attempts = execution.launch_attempts + 1;
    // These have already had their own tries, or their whole time to wait.
    if (['image_pull', 'unschedulable'].includes(error.reason) || attempts >= ATTEMPTS)
      return this.#fail(execution, error.reason, error.message, error.hint);
    this.deps.executions.update(
      execution,
      { launch_attempts: attempts },
      { type: 'launch_retried', reason: error.reason },
    );
    await sleep(100 * attempts);
  }

  #fail(execution: Execution, reason: Failure['reason'], message: string, hint: string): void {
    const { executions, secretStore } = this.deps;
    const words = (secretStore.masker(execution)?.mask(message) ?? message).slice(0, 2000);
    executions.end(execution, executions.get(execution.key).stop_reason ? CANCELLED : failed(reason, words, hint));
  }
}
