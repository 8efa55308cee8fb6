import { setTimeout as sleep } from 'node:timers/promises';
import type { Notifier } from '../../async/notifier.js';
import { backOff, steadyNow, within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { EngineFacts } from '../../engine/engine.js';
import { EngineUnavailable, LaunchError, NoCapacity } from '../../engine/errors.js';
import type { Shape } from '../../engine/sandboxes.js';
import { AGENT_ENTRYPOINT, AGENT_MOUNT, skipsInitialTurn, withIdleWindow } from '../../warp/cli.js';
import type { Core } from '../core.js';
import type { Resolved } from '../sandboxes/images.js';
import { killUnresponsive, type Mark, probe, readMark } from '../sandboxes/probe.js';
import type { Sandboxes } from '../sandboxes/sandboxes.js';
import { isExportable, launchScript } from '../sandboxes/script.js';
import type { Shapes } from '../sandboxes/shapes.js';
import type { Standby } from '../sandboxes/standby.js';
import type { Standbys } from '../sandboxes/standbys.js';
import type { CapacityWaiters } from '../scheduling/capacity-waiters.js';
import type { Clock } from '../scheduling/clock.js';
import type { Queue } from '../scheduling/queue.js';
import { SHORT_WARP_TIMEOUT_MS, type WarpPoller } from '../scheduling/warp-poller.js';
import type { Secrets } from '../secrets/secret-values.js';
import { type Execution, type Failure, tagOf } from '../store/execution.js';
import { CANCELLED, failed, LOST } from './ending.js';
import type { Launch, SuppliedSandbox } from './hooks.js';
import type { LaunchLedger } from './launch-ledger.js';

const ATTEMPTS = 3;
/** How long the first sandbox gets to print its mark. Each later one gets twice as long as the one before. */
const MARK_TIMEOUT_MS = 5000;
/** After this long in the queue, or this long on its images, a run may have been cancelled at Warp, so Warp is asked. */
const LONG_QUEUE_WAIT_MS = 200;
const LONG_IMAGE_WAIT_MS = 2000;

interface Dependencies extends Pick<
  Core,
  'db' | 'engine' | 'engineHealth' | 'executions' | 'secretStore' | 'images' | 'hooks'
> {
  clock: Clock;
  queue: Queue;
  shapes: Shapes;
  sandboxes: Sandboxes;
  standbys: Standbys;
  capacityWaiters: CapacityWaiters;
  ledger: LaunchLedger;
  warpPoller: WarpPoller;
  settings: Pick<Settings, 'run_timeout' | 'image_entrypoint' | 'idle_on_complete'>;
}

type Prepared = SuppliedSandbox & { images: Resolved[] };

/** Handles the `starting` state: finds a sandbox, records it, and sends it the script that starts the agent. */
export class Launcher {
  constructor(private readonly deps: Dependencies) {}

  /** It may return with the execution still `starting`, and is then called again. */
  async launch(execution: Execution, notifier: Notifier): Promise<void> {
    const { executions, engineHealth, hooks, ledger, capacityWaiters, queue, secretStore } = this.deps;
    const stopped = (): boolean => executions.get(execution.key).stop_reason !== null;
    const { facts } = engineHealth;
    if (execution.stop_reason && !execution.sandbox) return executions.end(execution, CANCELLED);
    if (!facts) return notifier.race(engineHealth.whenUp(), () => !execution.sandbox && stopped());
    if (execution.sandbox) return this.#recover(execution, execution.sandbox);
    if (ledger.adopt(execution)) return;
    if (engineHealth.launchBlocker || queue.folderLowOnSpace()) return notifier.wait(1000);

    const secrets = secretStore.find(execution.key);
    if (!secrets)
      return this.#fail(execution, 'secrets_lost', "The key to the run's secrets was lost.", 'Start the run again.');

    const preparing = this.#prepare(execution, facts, stopped);
    try {
      const prepared = await notifier.race(preparing, stopped);
      if (!prepared) return;
      const launch = { env: secretStore.environment(execution, secrets), args: this.#arguments(secrets.args) };
      await notifier.race(hooks.beforeLaunch(execution, prepared.standby.name, launch), stopped);
      if (stopped() || engineHealth.launchBlocker) return;
      if (this.#assignSandbox(execution, secrets, prepared)) await this.#startAgent(execution, launch, prepared, facts);
    } catch (error) {
      if (error instanceof NoCapacity && capacityWaiters.canWait(execution, error))
        executions.addEvent(execution.key, { type: 'waiting_for_room', cause: error.message });
      else await this.#retryOrFail(execution, error);
    } finally {
      void this.#discardIfUnused(preparing);
    }
  }

  /** A stop may come while the sandbox is still being made, so this waits for the sandbox first. */
  async #discardIfUnused(preparing: Promise<Prepared | undefined>): Promise<void> {
    const { sandboxes, standbys } = this.deps;
    const prepared = await preparing.catch(() => undefined);
    if (prepared && sandboxes.isReserved(prepared.standby.name)) await standbys.discard(prepared.standby);
  }

  async #prepare(execution: Execution, facts: EngineFacts, stopped: () => boolean): Promise<Prepared | undefined> {
    const { capacityWaiters, executions, hooks, shapes, standbys, warpPoller } = this.deps;
    const begun = Date.now();
    // A retry may be for an image that has just been removed, so it does not reuse an earlier check of the registry.
    const since = execution.launch_attempts > 0 ? begun : execution.accepted_at;
    const waited = begun - execution.accepted_at > LONG_QUEUE_WAIT_MS;
    const request = { ...execution.spec, additions: hooks.addToShape(execution) };
    const [resolved] = await Promise.all([shapes.resolve(request, facts, since), waited && warpPoller.ask(execution)]);
    if (Date.now() - begun > LONG_IMAGE_WAIT_MS + (waited ? SHORT_WARP_TIMEOUT_MS : 0)) await warpPoller.ask(execution);

    for (const { name: image, image: found, pulled, unchecked } of resolved.images) {
      if (pulled) executions.addEvent(execution.key, { type: 'image_pulled', image, id: found.id });
      if (unchecked) executions.addEvent(execution.key, { type: 'image_unchecked', image, cause: unchecked });
    }
    if (stopped()) return undefined;
    const supplied = await hooks.supplySandbox(execution, { request, named: resolved });
    if (supplied) return { ...resolved, ...supplied };
    if (stopped()) return undefined;
    const stopWaiting = capacityWaiters.add(execution, stopped);
    return { ...resolved, ...(await standbys.take(resolved).finally(stopWaiting)) };
  }

  /** Records the sandbox on the execution. Returns false if the execution is no longer `starting`. */
  #assignSandbox(execution: Execution, secrets: Secrets, { standby, shape, warm, images }: Prepared): boolean {
    const { clock, db, executions, ledger, sandboxes, settings, secretStore } = this.deps;
    const sandbox = standby.name;
    const changes: Partial<Execution> = {
      sandbox,
      workspace: shape.keepsWorkspace ? sandbox : null,
      deadline_at: clock.now() + settings.run_timeout,
      images: images.map(({ name, image, unchecked }) => ({ image: name, id: image.id, unchecked: !!unchecked })),
      wrapped: this.#entrypoint(shape).length > 0 ? 1 : 0,
      shows_sigterm: 1,
    };
    const assigned = db.transaction(() => {
      if (!executions.update(execution, changes, { type: 'sandbox_assigned', sandbox, standby: warm })) return false;
      ledger.count(execution);
      secretStore.recordLaunch(execution, secrets);
      return true;
    });
    if (assigned) sandboxes.release(sandbox);
    return assigned;
  }

  async #startAgent(execution: Execution, launch: Launch, prepared: Prepared, facts: EngineFacts): Promise<void> {
    const { db, executions, images, standbys } = this.deps;
    const { standby, shape } = prepared;
    try {
      const env = this.#environment(launch, shape);
      const script = launchScript(tagOf(execution), env, this.#argv({ ...launch, env }, shape, facts));
      // The sandbox must be on disk before its agent can start, or a power cut could lead to a second agent.
      await db.durable();
      if (executions.get(execution.key).stop_reason) return executions.end(execution, CANCELLED);
      standby.sendScript(script.text);
      const mark = await this.#awaitMark(execution, standby);
      if (!mark?.tag) return await this.#recover(executions.get(execution.key), standby.name, standby);
      db.transaction(() => {
        this.#recordRunning(execution, mark.partial ? script.unexportable : script.tooLong);
        images.markUsed(prepared.images.map(({ image }) => image.id));
      });
      standbys.markUsed(prepared);
    } finally {
      standby.detach();
    }
  }

  /** A run with --skip-initial-turn keeps its own idle window. */
  #arguments(args: string[]): string[] {
    const { idle_on_complete: window } = this.deps.settings;
    return window === undefined || skipsInitialTurn(args) ? args : withIdleWindow(args, window);
  }

  #entrypoint({ image }: Shape): string[] {
    return this.deps.settings.image_entrypoint ? image.entrypoint : [];
  }

  #argv({ args, env, afterEntrypoint }: Launch, shape: Shape, facts: EngineFacts): string[] {
    const program = facts.cli ?? (shape.sidecars.some(({ path }) => path === AGENT_MOUNT) ? AGENT_ENTRYPOINT : 'oz');
    const entrypoint = this.#entrypoint(shape);
    // A shell on the way could drop the variables whose names it cannot export.
    const runsScript = afterEntrypoint && entrypoint.length > 0 && [...env.keys()].every(isExportable);
    return [...entrypoint, ...(runsScript ? [afterEntrypoint] : []), program, ...args];
  }

  /** The deadline is not passed on: with WARP_SANDBOX_DEADLINE the CLI quits five minutes early, and exits 0. */
  #environment(launch: Launch, shape: Shape): Map<string, string> {
    const env = new Map(launch.env);
    // The sandbox's shell would drop an image's variable whose name it cannot export, so those are set again.
    for (const variable of shape.image.env) {
      const name = variable.slice(0, variable.indexOf('='));
      if (name && !isExportable(name) && !env.has(name)) env.set(name, variable.slice(name.length + 1));
    }
    return env;
  }

  /** An attach to a sandbox that has already exited stays open and silent, so its status is asked for too. */
  async #awaitMark({ key, launch_attempts }: Execution, standby: Standby): Promise<Mark | undefined> {
    const { engine, executions } = this.deps;
    const output = standby.firstOutput.then((text) => readMark(text ?? ''));
    const giveUpAt = steadyNow() + backOff(launch_attempts, MARK_TIMEOUT_MS);
    while (steadyNow() < giveUpAt && !executions.get(key).stop_reason) {
      const mark = await within(250, output);
      if (mark || (await engine.sandboxes.status(standby.name)).state !== 'running') return mark;
    }
    return undefined;
  }

  /** Finds out what became of a sandbox that is on record but is not known to have launched. */
  async #recover(execution: Execution, sandbox: string, attached?: Standby): Promise<void> {
    const { engine, executions, sandboxes } = this.deps;
    const isStopped = (): boolean => executions.get(execution.key).stop_reason !== null;
    let finding = await probe(engine, sandbox, isStopped);
    if (finding.is === 'unresponsive' && !attached && !isStopped()) {
      // With no attached output to go by, only the exit code after SIGTERM can show that it never launched.
      await engine.sandboxes.signal(sandbox, 'SIGTERM');
      finding = await probe(engine, sandbox);
    }
    if (finding.is === 'unresponsive') finding = await killUnresponsive(engine, sandbox, attached?.firstOutput);
    if (finding.is === 'launched') {
      this.#recordRunning(
        execution,
        finding.partial ? execution.spec.env_names.filter((name) => !isExportable(name)) : [],
      );
    } else if (finding.is === 'broken') {
      const message = `The sandbox cannot start: ${finding.output.trim()}`;
      this.#fail(execution, 'container_start', message, "The task image needs a /bin/sh for the engine's platform.");
    } else if (finding.is === 'unknown') {
      executions.end(execution, isStopped() ? CANCELLED : LOST);
    } else {
      const launch_attempts = execution.launch_attempts + 1;
      const changes = { sandbox: null, workspace: null, launch_attempts };
      executions.update(execution, changes, { type: 'sandbox_discarded', sandbox });
      void sandboxes.discard(sandbox);
      if (launch_attempts < ATTEMPTS) return;
      const message = `${ATTEMPTS} sandboxes in a row stopped before the agent could start.`;
      const hint = "See the engine's own log, and check that memory is not too low.";
      this.#fail(execution, 'container_start', message, hint);
    }
  }

  #recordRunning(execution: Execution, leftOut: string[]): void {
    const { executions } = this.deps;
    if (leftOut.length > 0) executions.addEvent(execution.key, { type: 'variables_left_out', names: leftOut });
    executions.update(execution, { state: 'running' }, { type: 'launched' });
  }

  /** A failure counts only if the engine is still up. It may come from a race, as with a prune, so it is retried. */
  async #retryOrFail(execution: Execution, error: unknown): Promise<void> {
    if (!(error instanceof LaunchError)) throw error;
    if (!(await this.deps.engineHealth.answers())) throw new EngineUnavailable(error.message);
    const { reason, message, hint } = error;
    // Another run may have filled the disk, so this one waits for room. A pull may have filled it itself.
    if (reason !== 'image_pull' && reason !== 'sidecar_prep' && this.deps.queue.folderLowOnSpace()) return;
    const launch_attempts = execution.launch_attempts + 1;
    // A pull has already had its own retries, and an unschedulable sandbox its whole time to wait.
    const isFinal = reason === 'image_pull' || reason === 'unschedulable' || launch_attempts >= ATTEMPTS;
    if (isFinal) return this.#fail(execution, reason, message, hint);
    this.deps.executions.update(execution, { launch_attempts }, { type: 'launch_retried', reason });
    await sleep(backOff(execution.launch_attempts, 100));
  }

  #fail(execution: Execution, reason: Failure['reason'], message: string, hint: string): void {
    const { executions, secretStore } = this.deps;
    const masked = (secretStore.masker(execution)?.mask(message) ?? message).slice(0, 2000);
    executions.end(execution, executions.get(execution.key).stop_reason ? CANCELLED : failed(reason, masked, hint));
  }
}
