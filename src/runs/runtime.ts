import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Settings } from '../config/settings.js';
import type { Database } from '../db/database.js';
import type { Meta } from '../db/meta.js';
import type { Seal } from '../db/seal.js';
import type { Engine } from '../engine/engine.js';
import type { WarpApi } from '../warp/api.js';
import { within } from './bell.js';
import { Chores } from './chores.js';
import { EngineLink } from './engine-link.js';
import { Executions } from './executions.js';
import { History } from './history.js';
import type { HookSlot } from './hooks.js';
import { Intake } from './intake.js';
import { LaunchLedger } from './ledger.js';
import { Closer } from './life/closer.js';
import { Drivers } from './life/drivers.js';
import { Launcher } from './life/launcher.js';
import { Reports } from './life/report.js';
import { HEAD_START_MS, Supervisor } from './life/supervisor.js';
import { LogCapture } from './logs/log-capture.js';
import { LogStore } from './logs/log-store.js';
import { Queue } from './queue.js';
import { Reconciler } from './reconciler.js';
import { applyRetention } from './retention.js';
import { Images } from './sandboxes/images.js';
import { MergedFiles } from './sandboxes/merged-files.js';
import { cliImageOf, Reporters } from './sandboxes/reporters.js';
import { Room } from './sandboxes/room.js';
import { Sandboxes } from './sandboxes/sandboxes.js';
import { Shapes } from './sandboxes/shapes.js';
import { Standbys } from './sandboxes/standbys.js';
import { Vault } from './secrets/vault.js';
import { WarpWatch } from './warp-watch.js';
import { Workspaces } from './workspaces.js';

const STOP_MS = 2000;
/** The events after which an execution's driver has something new to do. */
const PROMPTS = new Set(['admitted', 'sandbox_adopted', 'stop_requested', 'superseded', 'ended']);

export interface RuntimeDependencies {
  instance: string;
  db: Database;
  meta: Meta;
  seal: Seal;
  engine: Engine;
  warp: WarpApi;
  settings: Settings;
  log: Logger;
}

/** The parts of `runs`, put together, and what sets each of them going. */
export class Runtime {
  readonly db: Database;
  readonly seal: Seal;
  readonly executions: Executions;
  readonly history: History;
  readonly intake: Intake;
  readonly queue: Queue;
  readonly link: EngineLink;
  readonly logs: LogStore;
  readonly vault: Vault;
  readonly images: Images;
  readonly standbys: Standbys;
  readonly room: Room;
  readonly ledger: LaunchLedger;
  readonly workspaces: Workspaces;
  readonly reports: Reports;
  readonly warpWatch: WarpWatch;
  readonly hooks: HookSlot = {};
  readonly #shapes: Shapes;
  readonly #reporters: Reporters;
  readonly #drivers: Drivers;
  readonly #reconciler: Reconciler;
  readonly #chores: Chores;
  readonly #abort = new AbortController();
  #linked: Promise<void> | undefined;

  constructor(private readonly deps: RuntimeDependencies) {
    const { db, engine, instance, log, seal, settings } = deps;
    this.db = db;
    this.seal = seal;
    const stores = {
      ...deps,
      hooks: this.hooks,
      executions: (this.executions = new Executions(db, this.hooks)),
      link: (this.link = new EngineLink(engine, log)),
      logs: (this.logs = new LogStore(db, settings.log_limit)),
      vault: (this.vault = new Vault(db, seal, settings.environment)),
      images: (this.images = new Images(deps)),
      sandboxes: new Sandboxes(engine, this.link, instance, settings.max_launches, log),
    };
    const services = {
      ...stores,
      queue: (this.queue = new Queue(stores)),
      ledger: (this.ledger = new LaunchLedger(stores)),
      shapes: (this.#shapes = new Shapes({ ...stores, mergedFiles: new MergedFiles(stores) })),
      standbys: (this.standbys = new Standbys(stores)),
      reporters: (this.#reporters = new Reporters(stores)),
      capture: new LogCapture(stores),
      room: (this.room = new Room(stores)),
    };
    const all = {
      ...services,
      warpWatch: (this.warpWatch = new WarpWatch(services)),
      reports: (this.reports = new Reports(services)),
      workspaces: (this.workspaces = new Workspaces(services)),
    };
    const steps = { launcher: new Launcher(all), supervisor: new Supervisor(all), closer: new Closer(all) };
    this.#drivers = new Drivers({ ...all, ...steps });
    this.#reconciler = new Reconciler({ ...all, drivers: this.#drivers });
    this.history = new History(stores);
    this.intake = new Intake(services);
    this.#chores = new Chores(log);
  }

  start(): void {
    const { db, log, settings } = this.deps;
    const chores = this.#chores;
    const sweep = { every: settings.sweep_interval };
    const brisk = Math.min(settings.sweep_interval, 5000);
    let waiting = false;
    const admit = chores.start('admitting', { every: brisk }, () => {
      this.queue.admit();
      if (this.room.isShort) void this.standbys.shed();
      // The first to wait may find an idle agent's slot.
      const before = waiting;
      waiting = this.executions.count('queued') > 0;
      if (waiting && !before) poll();
    });
    const warm = chores.start('warming', { every: brisk, settle: HEAD_START_MS }, () => this.#warm());
    const poll = chores.start('asking Warp', { every: settings.warp_poll_interval / 12, settle: 25 }, () =>
      this.warpWatch.poll(),
    );
    const publish = chores.start('publishing the ledger', { every: Infinity, settle: 1000 }, () =>
      this.ledger.publish(),
    );
    const sweepEngine = chores.start('sweeping the engine', sweep, () => this.#sweepEngine());
    const resolveWarm = chores.start('resolving warm shapes', sweep, () => this.#resolveWarmShapes().finally(warm));
    chores.start('retention', sweep, () => applyRetention({ ...this.deps, logs: this.logs }, this.#abort.signal));
    chores.start('indexing', { every: brisk }, async () => {
      while (!this.#abort.signal.aborted && this.history.indexTitles()) await nextTurn();
    });

    this.executions.on('event', ({ key, run_id, execution_id, type, state, detail }) => {
      log.info({ run_id, execution_id, state, ...detail }, type);
      if (PROMPTS.has(type) && state !== 'queued') this.#drivers.prompt(key);
      if (type === 'accepted' || type === 'ended' || type === 'finished') admit();
      if (type === 'launched' || type === 'ended') warm();
      if (type === 'launched') publish();
    });
    this.link.on('prompt', (name) => {
      this.#reconciler.prompt(name);
      warm();
    });
    this.link.on('up', () => {
      this.#reporters.forgetFailures();
      for (const hurry of [admit, warm, sweepEngine, resolveWarm]) hurry();
    });

    const interval = Math.min(settings.sweep_interval, 15_000);
    this.#linked = this.link.run((afterOutage) => this.#reconciler.run(afterOutage), interval, this.#abort.signal);
    const unfinished = db.sql<{ key: number }>(
      "SELECT key FROM executions WHERE state IN ('starting', 'running', 'reporting')",
    );
    for (const { key } of unfinished.all()) this.#drivers.prompt(key);
  }

  /** Leaves agents running, and their reporters too, which show afterwards whether the engine shut down meanwhile. */
  async stop(): Promise<void> {
    this.#abort.abort();
    await within(STOP_MS, Promise.all([this.#drivers.stop(), this.#chores.stop(), this.#linked]));
    const idle = this.executions.count('running') + this.executions.count('starting') === 0;
    const published = this.ledger.publish().catch(() => undefined);
    await within(STOP_MS, Promise.all([this.standbys.close(), idle && this.#reporters.removeAll(), published]));
  }

  async #warm(): Promise<void> {
    const { executions, link, queue } = this;
    if (!link.facts || link.unsafe) return;
    // Runs of one shape have one reporter, so one of each is enough to look at.
    const running = executions.select("WHERE state = 'running' GROUP BY images");
    await this.#reporters.tend(new Set(running.flatMap((execution) => cliImageOf(execution).id ?? [])));
    const nobodyWaits = (): boolean => executions.count('queued') + executions.count('starting') === 0;
    const mayRefill = (): boolean => nobodyWaits() && !queue.draining && queue.obstacles().length === 0;
    while (!this.#abort.signal.aborted && mayRefill() && (await this.standbys.refillOne()));
  }

  async #resolveWarmShapes(): Promise<void> {
    const { facts } = this.link;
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
    if (!this.link.facts) return;
    await this.ledger.publish(true);
    await this.deps.engine.sweep();
    await this.workspaces.expire();
    await this.workspaces.sweep();
    await this.images.sweep();
  }
}
