import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { docker } from '#src/demo/images.js';
import { eventually } from '../../support/eventually.js';
import { enginePid, startEngine, stopEngine } from '../../support/own-engine.js';
import { freeze } from './freezing.js';

/** A long freeze of the engine outlasts the server's timeouts for pings, probes and reports. */
const LONG_FREEZE_MS = 20_000;
/** How long a cancel may take to reach an agent, which may be frozen for part of that. */
const STOP_MS = 30_000;
/** How long a fault looks for a sandbox to freeze. */
const FIND_MS = 15_000;

/** Injects the plan's faults. Each has one SIGKILL of the server, during the fault or after it. */
export class Faults {
  /** The runs whose agent a cancel did not stop while the data disk was full. */
  unstopped = [];
  #engineRestarts = 0;
  /** What goes on beside later faults. */
  #background = [];

  constructor(rig, player) {
    this.rig = rig;
    this.player = player;
  }

  async inject(fault) {
    if (fault.stopsWarp) {
      const outage = this.rig.timeline.begin('outage of Warp', { status: fault.length % 2 ? 503 : 0 });
      outage.to = outage.from + fault.length;
    }
    if (fault.kind === 'engine restart') return this.#restartEngine(fault);
    if (fault.kind === 'none') return this.#kill();
    if (fault.kind === 'frozen engine') await this.#freezeEngine(fault);
    if (fault.kind === 'frozen sandbox') await this.#freezeSandbox(fault);
    if (fault.kind === 'full disk') await this.#fillDisk(fault);
    if (!fault.killsMeanwhile) await sleep(fault.delay).then(() => this.#kill());
  }

  settled() {
    return Promise.all(this.#background);
  }

  #kill() {
    return this.rig.timeline.during('SIGKILL', () => this.rig.h.restart('SIGKILL'));
  }

  /** Lets a fault last, with the SIGKILL in the middle if the plan says so. */
  async #last(length, { killsMeanwhile }) {
    await Promise.all([sleep(length), killsMeanwhile && sleep(length / 2).then(() => this.#kill())]);
  }

  async #restartEngine({ length }) {
    const restart = async () => {
      await stopEngine();
      await startEngine({ 'live-restore': this.#engineRestarts++ % 2 === 0 });
    };
    await Promise.all([
      this.rig.timeline.during('engine restart', restart),
      sleep(length / 4).then(() => this.#kill()),
    ]);
  }

  #freezeEngine(fault) {
    return this.rig.timeline.during('frozen engine', async () => {
      const pid = enginePid();
      process.kill(pid, 'SIGSTOP');
      await this.#last(fault.length + (fault.isLong ? LONG_FREEZE_MS : 1000), fault);
      process.kill(pid, 'SIGCONT');
    });
  }

  async #freezeSandbox(fault) {
    const { target, freezer, length } = fault;
    const attempt = async () => {
      const sandbox = await this.#find(target);
      const from = Date.now();
      const thaw = sandbox && (await freeze(sandbox, freezer));
      return (
        thaw && { thaw, record: Object.assign(this.rig.timeline.begin(`frozen ${target}`), { sandbox, freezer, from }) }
      );
    };
    // Standbys are made only while no run waits.
    this.player.isHeld = target === 'standby';
    const frozen = await eventually(`there is a ${target}`, attempt, FIND_MS).catch(() => undefined);
    this.player.isHeld = false;
    if (frozen) this.#background.push(this.#thawLater(frozen, fault));
    await this.#last(length / 2, fault);
  }

  /** A sandbox with an agent in it is always thawed, since its run could not end otherwise. */
  async #thawLater({ thaw, record }, { length, thaws }) {
    await sleep(length);
    if (thaws || (await isLaunched(record.sandbox))) await eventually('it is thawed', thaw, 300_000);
    else await eventually('it is removed', () => isGone(record.sandbox), 60_000).catch(() => undefined);
    record.to = Date.now();
  }

  /** A run may take a standby at the moment that it is found. */
  async #find(target) {
    const role = target === 'reporter' ? 'reporter' : 'agent';
    const listed = await docker(
      'ps',
      '--filter',
      `name=-${role}-`,
      '--filter',
      'status=running',
      '--format',
      '{{.Names}}',
    );
    const names = listed.split('\n').filter(Boolean);
    if (target === 'reporter') return names[0];
    const { h } = this.rig;
    const { runs } = await h.get('/v1/runs?state=running');
    const agents = new Set(runs.map(({ sandbox }) => sandbox));
    if (target === 'agent') return names.find((name) => agents.has(name));
    if ((await h.get('/v1/status')).standbys === 0) return undefined;
    for (const name of names.toReversed()) if (!agents.has(name) && !(await isLaunched(name))) return name;
    return undefined;
  }

  async #fillDisk(fault) {
    const { h, dataDisk, timeline } = this.rig;
    const run = await this.player.dispatch({ kind: 'is cancelled', pause: 0 });
    const isRunning = await this.player.untilStarted(run);
    await timeline.during('full disk', async () => {
      dataDisk.fill();
      await this.#useUpDatabase();
      this.#background.push(this.player.cancel(run).then(() => this.player.untilFinished(run)));
      if (isRunning) await h.warp.until('signal', run.id, 1, STOP_MS).catch(() => this.unstopped.push(run));
      await this.#last(fault.length + 1000, fault);
      dataDisk.free();
    });
  }

  /** SQLite reuses the space of its log, so small writes go on for a while on a full disk. A cancel is such a write. */
  async #useUpDatabase() {
    for (let count = 0; count < 5000; count++) {
      if ((await this.rig.h.cancel(randomUUID(), { execution_id: '1' })).status === 507) return;
    }
    throw new Error('The server never answered 507, though its disk is full.');
  }
}

/** A sandbox that cannot be asked counts as launched. */
function isLaunched(sandbox) {
  return docker('logs', sandbox).then(Boolean, () => true);
}

function isGone(sandbox) {
  return docker('ps', '-aq', '--filter', `name=${sandbox}`).then(
    (found) => !found,
    () => false,
  );
}
