import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import { PeriodicTasks } from './scheduling/periodic-tasks.js';
import { within } from '../async/timers.js';
import type { Settings } from '../config/settings.js';
import type { Cipher } from '../db/cipher.js';
import type { Database } from '../db/database.js';
import type { Meta } from '../db/meta.js';
import type { Engine } from '../engine/engine.js';
import type { WarpApi } from '../warp/api.js';
import { Finisher } from './lifecycle/finisher.js';
import type { HookSlot } from './lifecycle/hooks.js';
import { LaunchLedger } from './lifecycle/launch-ledger.js';
import { Launcher } from './lifecycle/launcher.js';
import { Reconciler } from './lifecycle/reconciler.js';
import { Reports } from './lifecycle/reports.js';
import { ExecutionRunners } from './lifecycle/runners.js';
import { HEAD_START_MS, Supervisor } from './lifecycle/supervisor.js';
import { LogCapture } from './logs/log-capture.js';
import { LogStore } from './logs/log-store.js';
import { Images } from './sandboxes/images.js';
import { MergedFiles } from './sandboxes/merged-files.js';
import { cliImageOf, Reporters } from './sandboxes/reporters.js';
import { Sandboxes } from './sandboxes/sandboxes.js';
import { Shapes } from './sandboxes/shapes.js';
import { Standbys } from './sandboxes/standbys.js';
import { Workspaces } from './sandboxes/workspaces.js';
import { CapacityWaiters } from './scheduling/capacity-waiters.js';
import { EngineHealth } from './scheduling/engine-health.js';
import { Intake } from './scheduling/intake.js';
import { Queue } from './scheduling/queue.js';
import { WarpPoller } from './scheduling/warp-poller.js';
import { SecretStore } from './secrets/secret-store.js';
import { Executions } from './store/executions.js';
import { History } from './store/history.js';
import { applyRetention } from './store/retention.js';

const STOP_MS = 2000;
/** The events after which an execution's driver has something new to do. */
const PROMPTS = new Set(['admitted', 'sandbox_adopted', 'stop_requested', 'superseded', 'ended']);

export interface RuntimeDependencies {
  instance: string;
  db: Database;
  meta: Meta;
  cipher: Cipher;
  engine: Engine;
  warp: WarpApi;
  settings: Settings;
  log: Logger;
}

/** The parts of `runs`, put together, and what sets each of them going. */
export class Runtime {
  readonly db: Database;
  readonly cipher: Cipher;
  readonly executions: Executions;
  readonly history: History;
  readonly intake: Intake;
  readonly queue: Queue;
  readonly engineHealth: EngineHealth;
  readonly logs: LogStore;
  readonly secretStore: SecretStore;
  readonly images: Images;
  readonly standbys: Standbys;
  readonly capacityWaiters: CapacityWaiters;
  readonly ledger: LaunchLedger;
  readonly workspaces: Workspaces;
  readonly reports: Reports;
  readonly warpPoller: WarpPoller;
  readonly hooks: HookSlot = {};
  readonly #shapes: Shapes;
  readonly #reporters: Reporters;
  readonly #runners: ExecutionRunners;
  readonly #reconciler: Reconciler;
  readonly #periodicTasks: PeriodicTasks;
  readonly #abort = new AbortController();
  #linked: Promise<void> | undefined;

  constructor(private readonly deps: RuntimeDependencies) {
    const { db, engine, instance, log, cipher, settings } = deps;
    this.db = db;
    this.cipher = cipher;
    const stores = {
      ...deps,
      hooks: this.hooks,
      executions: (this.executions = new Executions(db, this.hooks)),
      engineHealth: (this.engineHealth = new EngineHealth(engine, log)),
      logs: (this.logs = new LogStore(db, settings.log_limit)),
      secretStore: (this.secretStore = new SecretStore(db, cipher, settings.environment)),
      images: (this.images = new Images(deps)),
      sandboxes: new Sandboxes(engine, this.engineHealth, instance, settings.max_launches, log, this.hooks),
    };
    const services = {
      ...stores,
      queue: (this.queue = new Queue(stores)),
      ledger: (this.ledger = new LaunchLedger(stores)),
      shapes: (this.#shapes = new Shapes({ ...stores, mergedFiles: new MergedFiles(stores) })),
      standbys: (this.standbys = new Standbys(stores)),
      reporters: (this.#reporters = new Reporters(stores)),
      capture: new LogCapture(stores),
      capacityWaiters: (this.capacityWaiters = new CapacityWaiters(stores)),
    };
    const all = {
      ...services,
      warpPoller: (this.warpPoller = new WarpPoller(services)),
      reports: (this.reports = new Reports(services)),
      workspaces: (this.workspaces = new Workspaces(services)),
    };
    const steps = { launcher: new Launcher(all), supervisor: new Supervisor(all), finisher: new Finisher(all) };
    this.#runners = new ExecutionRunners({ ...all, ...steps });
    this.#reconciler = new Reconciler({ ...all, runners: this.#runners });
    this.history = new History(stores);
    this.intake = new Intake(services);
    this.#periodicTasks = new PeriodicTasks(log);
  }

  start(): void {
    const { db, log, settings } = this.deps;
    const periodicTasks = this.#periodicTasks;
    const sweep = { every: settings.sweep_interval };
    const brisk = Math.min(settings.sweep_interval, 5000);
    let waiting = false;
    const admit = periodicTasks.start('admitting', { every: brisk }, () => {
      this.queue.admit();
      if (this.capacityWaiters.isShort) void this.standbys.shed();
      // The first to wait may find an idle agent's slot.
      const before = waiting;
      waiting = this.executions.count('queued') > 0;
      if (waiting && !before) poll();
    });
    const warm = periodicTasks.start('warming', { every: brisk, settle: HEAD_START_MS }, () => this.#warm());
    const poll = periodicTasks.start('asking Warp', { every: settings.warp_poll_interval / 12, settle: 25 }, () =>
      this.warpPoller.poll(),
    );
    const publish = periodicTasks.start('publishing the ledger', { every: Infinity, settle: 1000 }, () =>
      this.ledger.publish(),
    );
    const sweepEngine = periodicTasks.start('sweeping the engine', sweep, () => this.#sweepEngine());
    const resolveWarm = periodicTasks.start('resolving warm shapes', sweep, () =>
      this.#resolveWarmShapes().finally(warm),
    );
    periodicTasks.start('retention', sweep, () =>
      applyRetention({ ...this.deps, logs: this.logs }, this.#abort.signal),
    );
    periodicTasks.start('indexing', { every: brisk }, async () => {
      while (!this.#abort.signal.aborted && this.history.indexTitles()) await nextTurn();
    });

    this.executions.on('event', ({ key, run_id, execution_id, type, state, detail }) => {
      log.info({ run_id, execution_id, state, ...detail }, type);
      if (PROMPTS.has(type) && state !== 'queued') this.#runners.prompt(key);
      if (type === 'accepted' || type === 'ended' || type === 'finished') admit();
      if (type === 'launched' || type === 'ended') warm();
      if (type === 'launched') publish();
    });
    this.engineHealth.on('prompt', (name) => {
      this.#reconciler.prompt(name);
      warm();
    });
    this.engineHealth.on('up', () => {
      this.#reporters.forgetFailures();
      for (const hurry of [admit, warm, sweepEngine, resolveWarm]) hurry();
    });

    const interval = Math.min(settings.sweep_interval, 15_000);
    this.#linked = this.engineHealth.run(
      (afterOutage) => this.#reconciler.run(afterOutage),
      interval,
      this.#abort.signal,
    );
    const unfinished = db.sql<{ key: number }>(
      "SELECT key FROM executions WHERE state IN ('starting', 'running', 'reporting')",
    );
    for (const { key } of unfinished.all()) this.#runners.prompt(key);
  }

  /** Leaves agents running, and their reporters too, which show afterwards whether the engine shut down meanwhile. */
  async stop(): Promise<void> {
    this.#abort.abort();
    await within(STOP_MS, Promise.all([this.#runners.stop(), this.#periodicTasks.stop(), this.#linked]));
    const idle = this.executions.count('running') + this.executions.count('starting') === 0;
    const published = this.ledger.publish().catch(() => undefined);
    await within(STOP_MS, Promise.all([this.standbys.close(), idle && this.#reporters.removeAll(), published]));
  }

  async #warm(): Promise<void> {
    const { executions, engineHealth, queue } = this;
    if (!engineHealth.facts || engineHealth.unsafe) return;
    // Runs of one shape have one reporter, so one of each is enough to look at.
    const running = executions.select("WHERE state = 'running' GROUP BY images");
    await this.#reporters.tend(new Set(running.flatMap((execution) => cliImageOf(execution).id ?? [])));
    const nobodyWaits = (): boolean => executions.count('queued') + executions.count('starting') === 0;
    const mayRefill = (): boolean => nobodyWaits() && !queue.draining && queue.obstacles().length === 0;
    while (!this.#abort.signal.aborted && mayRefill() && (await this.standbys.refillOne()));
  }

  async #resolveWarmShapes(): Promise<void> {
    const { facts } = this.engineHealth;
    for (const request of facts ? this.deps.settings.warm_shapes : []) {
      const resolved =
        facts &&
        (await this.#shapes
          .resolve({ ...request, additions: this.hooks.current?.shaping() }, facts)
          .catch((err: unknown) => {
            this.deps.log.warn({ err, image: request.image }, 'cannot resolve a warm shape');
          }));
      if (!resolved) continue;
      this.images.touch(resolved.images.map(({ image }) => image.id));
      this.standbys.want(resolved, true);
    }
  }

  async #sweepEngine(): Promise<void> {
    if (!this.engineHealth.facts) return;
    await this.ledger.publish(true);
    await this.deps.engine.sweep();
    await this.workspaces.expire();
    await this.workspaces.sweep();
    await this.images.sweep();
  }
}
