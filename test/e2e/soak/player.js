import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/eventually.js';
import { PREFIX } from '../../support/images.js';
import { freeze } from './freezing.js';
import { KINDS } from './kinds.js';
import { SECRET } from './secrets.js';

const PATIENCE_MS = 300_000;

export const apiKeyOf = (id, executionId) => `${SECRET}-key-${id}-${executionId}`;

/** Plays Warp's worker: dispatches and cancels runs, and repeats each request until it is accepted. */
export class Player {
  /** Each run that was dispatched: its plan and `id`, and the times `cancelRefusedAt` and `cancelledAt`. */
  runs = [];
  done = 0;
  /** While this is set, no new run is played. */
  isHeld = false;

  constructor(rig) {
    this.rig = rig;
  }

  async play(plan) {
    await eventually('runs may be played', () => !this.isHeld, PATIENCE_MS);
    const run = await this.dispatch(plan);
    if (plan.kind === 'is cancelled') await sleep(plan.delay).then(() => this.cancel(run));
    if (plan.kind === 'has a follow-up') await sleep(plan.delay).then(() => this.#send(run, '2'));
    if (plan.kind === 'is frozen and cancelled') await this.#freezeAndCancel(run);
    await this.untilFinished(run);
    if (++this.done % 100 === 0) console.log(`${this.done} runs are done after ${Math.round(process.uptime())} s`);
  }

  async dispatch(plan) {
    const run = { id: randomUUID(), ...plan };
    this.runs.push(run);
    await this.#send(run, '1');
    return run;
  }

  async cancel(run, { force = false } = {}) {
    await this.#insist('POST', '/oz/cancel', { run_id: run.id, execution_id: '1', force }, (status) => {
      if (status === 507) run.cancelRefusedAt ??= Date.now();
    });
    run.cancelledAt = Date.now();
  }

  /** Resolves to the run's sandbox once its agent has called Warp, or to undefined if the run has ended. */
  async untilStarted({ id }) {
    const shown = await this.#until(id, '', ({ state }) => {
      if (state === 'running') return this.rig.h.warp.received('started', id).length > 0;
      return state === 'reporting' || state === 'finished';
    });
    return shown?.state === 'running' ? shown.sandbox : undefined;
  }

  untilFinished({ id }) {
    return this.#until(id, '?wait=10s', ({ state, verdict }) => state === 'finished' && verdict !== 'pending');
  }

  /** A run that never gets there is left for the checks to count. */
  #until(id, query, holds) {
    const check = async () => {
      const { body } = await this.#insist('GET', `/v1/runs/${id}${query}`);
      return holds(body) && body;
    };
    return eventually(`${id} moves on`, check, PATIENCE_MS).catch(console.error);
  }

  async #freezeAndCancel(run) {
    const sandbox = await this.untilStarted(run);
    if (sandbox && (await freeze(sandbox, run.freezer))) {
      const fault = this.rig.timeline.begin('frozen agent', { sandbox, freezer: run.freezer });
      await sleep(run.pause);
      fault.to = Date.now();
    }
    await this.cancel(run, { force: true });
  }

  #send({ id, kind, pause, hasVolumes }, executionId) {
    const { h, imageWithVolumes } = this.rig;
    const { script, contract } = KINDS[kind];
    const existing = hasVolumes ? imageWithVolumes : h.images.image;
    const image = kind === 'has no image' ? `${PREFIX}/missing` : existing;
    const env = {
      STAND_IN_LABEL: executionId,
      PAUSE: String(pause / 1000),
      WARP_API_KEY: apiKeyOf(id, executionId),
      WARP_WORKLOAD_TOKEN: `${SECRET}-workload-${id}-${executionId}`,
    };
    const payload = h.payload({ runId: id, executionId, script, image, env, contract });
    const servers = { a: { headers: { Authorization: `Bearer ${SECRET}-mcp-${id}` } } };
    payload.base_args.push('--mcp', JSON.stringify(servers));
    return this.#insist('POST', '/oz/dispatch', payload);
  }

  /** Repeats a request through the server's deaths, as the dispatch command does. */
  #insist(method, path, body, onRefusal) {
    const attempt = async () => {
      const response = await this.rig.h.request(method, path, { body }).catch(() => undefined);
      if (response?.status < 300) return response;
      onRefusal?.(response?.status);
      return undefined;
    };
    return eventually(`${method} ${path} succeeds`, attempt, PATIENCE_MS);
  }
}
