import { dirname } from 'node:path';
import { Harness, TOKEN } from '../support/harness.js';
import { interleave, median, peer, quiet, send, timed } from './measure.js';

const RUN_MS = 900_000;

/** Undoes the settings that the tests' harness changes. */
export const DEFAULT_SETTINGS = {
  pull_policy: undefined,
  standbys: undefined,
  max_runs: undefined,
  min_free_space: undefined,
};

/** A stand-in worker that dispatches to this server through `dispatch.sh`. */
export function commandWorker(h) {
  const env = {
    PATH: `${dirname(process.env.BUSYBOX)}:${process.env.PATH}`,
    OZ_DISPATCH_URL: `${h.url}/oz/dispatch`,
    OZ_DISPATCH_AUTH_HEADER: `Bearer ${TOKEN}`,
  };
  return peer('worker.js', { backend: 'command', env });
}

/**
 * The two sides of a comparison, on one engine and one stand-in Warp. `ours` is the worker's command backend with the
 * runtime, and `theirs` is its Docker backend. Each runs a payload, and resolves when the run's end is reported.
 */
export class Sides {
  /** `settings` are added to the runtime's defaults. */
  static async start(settings = {}) {
    const h = await Harness.start(undefined, { ...DEFAULT_SETTINGS, ...settings });
    return new Sides(h, await commandWorker(h), await peer('worker.js', { backend: 'docker' }));
  }

  #workers;

  constructor(h, command, docker) {
    this.h = h;
    this.warp = h.warp;
    this.#workers = { command, docker };
  }

  async ours({ id, body }) {
    await send(this.#workers.command.url, body);
    await this.warp.until('report-shutdown', id, 1, RUN_MS);
  }

  async theirs({ body }) {
    await send(this.#workers.docker.url, body);
  }

  /** Each side's median milliseconds from an assignment to the agent's first call of the kind `until`. */
  starts(newPayload, { rounds, warmUp, until = 'started' }) {
    return this.#medians(rounds, warmUp, async (run) => {
      const payload = newPayload();
      await quiet();
      const assigned = performance.now();
      await run(payload);
      return this.#callOf(until, payload).at - assigned;
    });
  }

  /** Each side's median whole runs a second, when `count` are assigned at once. */
  bursts(newPayload, { count, rounds, warmUp }) {
    return this.#medians(rounds, warmUp, async (run) => {
      const payloads = Array.from({ length: count }, () => newPayload());
      await quiet();
      const elapsed = await timed(() => Promise.all(payloads.map(run)));
      for (const payload of payloads) this.#callOf('started', payload);
      return (count / elapsed) * 1000;
    });
  }

  close() {
    return Promise.all([this.h.close(), this.#workers.command.close(), this.#workers.docker.close()]);
  }

  /** A run that fails to launch is reported too, and must not count as a quick one. */
  #callOf(kind, { id }) {
    const [call] = this.warp.received(kind, id);
    if (!call) throw new Error(`The run ${id} ended with no "${kind}" call.`);
    return call;
  }

  async #medians(rounds, warmUp, take) {
    const contenders = {
      ours: () => take((payload) => this.ours(payload)),
      theirs: () => take((payload) => this.theirs(payload)),
    };
    const { ours, theirs } = await interleave(contenders, rounds, warmUp);
    return { ours: median(ours), theirs: median(theirs), against: "the worker's Docker backend" };
  }
}
