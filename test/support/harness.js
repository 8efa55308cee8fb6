import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { objectsOf, removeInstance } from '#src/demo/clean-up.js';
import { standInPayload } from '#src/demo/payload.js';
import { spawnServer } from '#src/demo/server-process.js';
import { StandInWarp } from '#src/demo/stand-in-warp.js';
import { eventually } from './eventually.js';
import { standInImages } from './images.js';

export const TOKEN = 'admin-token-for-tests';

// Standbys are off unless a test asks, because each one costs the engine as much as a run.
const SETTINGS = { token: TOKEN, pull_policy: 'if-not-present', standbys: 0, max_runs: 8, min_free_space: '16MiB' };
// Without root the engine is the contributor's own, and its firewall is left alone.
if (process.getuid() !== 0) SETTINGS.blocked_ranges = 'none';

/** The real server in a process of its own, on the real engine, with a stand-in Warp. */
export class Harness {
  /** `settings` are as in the settings file; `env` is added to the server's environment. */
  static async start(t, settings = {}, env = {}) {
    const harness = new Harness();
    harness.folder = mkdtempSync(join(process.env.RIG ?? tmpdir(), 'test-'));
    harness.settings = { ...SETTINGS, data_dir: join(harness.folder, 'data'), ...settings };
    harness.env = env;
    harness.warp = await new StandInWarp().listen(process.env.HOST_IP);
    t?.teardown(() => harness.close(t.passing()));
    [harness.images] = await Promise.all([standInImages(), harness.boot()]);
    return harness;
  }

  /** Every line that the server has logged, over all its restarts. */
  get lines() {
    return this.#servers.flatMap((server) => server.lines);
  }
  #servers = [];

  async boot({ env = {}, args } = {}) {
    const file = join(this.folder, 'settings.yaml');
    writeFileSync(file, stringify(this.settings));
    this.server = await spawnServer({ OZ_RUNTIME_CONFIG: file, ...this.env, ...env }, args);
    this.#servers.push(this.server);
    this.url = this.server.url;
  }

  /** Resolves to the server's exit status. */
  stop(signal = 'SIGTERM') {
    this.server.child.kill(signal);
    return this.server.exited;
  }

  async restart(signal = 'SIGKILL') {
    await this.stop(signal);
    await this.boot();
  }

  async close(passing = true) {
    this.warp.close();
    if (!passing) console.error(this.lines.slice(-60).join('\n'));
    if (this.server) {
      await this.stop('SIGKILL');
      await removeInstance(this.server.instance);
    }
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Gives `{ status, headers, text, body }`. A `body` that is not a string is sent as JSON. */
  async request(method, path, { body, token = TOKEN, headers } = {}) {
    const response = await fetch(this.url + path, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const json = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, text, body: json ? JSON.parse(text) : undefined };
  }

  async get(path) {
    const { status, text, body } = await this.request('GET', path);
    if (status !== 200) throw new Error(`GET ${path} answered ${status}: ${text}`);
    return body ?? text;
  }

  /** A raw payload for the stand-in agent. The options are `standInPayload`'s, and `extra` overrides fields. */
  payload({ extra, ...options } = {}) {
    return { ...standInPayload({ warpUrl: this.warp.url, ...this.images, ...options }), ...extra };
  }

  /** Sends a payload, and gives its run's id. */
  async send(payload) {
    const { status, text, body } = await this.request('POST', '/oz/dispatch', { body: payload });
    if (status !== 202) throw new Error(`The dispatch answered ${status}: ${text}`);
    return body.run_id;
  }

  dispatch(options) {
    return this.send(this.payload(options));
  }

  /** Dispatches an agent, by default one that idles, and gives its run's id once it has called Warp. */
  async started(options) {
    const id = await this.dispatch({ script: 'idle', ...options });
    await this.warp.until('started', id);
    return id;
  }

  cancel(run_id, body) {
    return this.request('POST', '/oz/cancel', { body: { run_id, execution_id: '', ...body } });
  }

  show(id) {
    return this.get(`/v1/runs/${id}`);
  }

  logs(id) {
    return this.get(`/v1/runs/${id}/logs`);
  }

  async events(id) {
    return (await this.get(`/v1/runs/${id}/events`)).events;
  }

  async finished(id, executionId) {
    const run = await this.get(`/v1/runs/${id}?wait=90s${executionId ? `&execution_id=${executionId}` : ''}`);
    if (run.state !== 'finished') throw new Error(`The run is still ${run.state}.`);
    return run;
  }

  /** Dispatches, and gives the finished run with its `log`. */
  async run(options) {
    const run = await this.finished(await this.dispatch(options));
    return { ...run, log: await this.logs(run.run_id) };
  }

  inState(id, state) {
    return eventually(`the run is ${state}`, async () => {
      const run = await this.show(id);
      return run.state === state && run;
    });
  }

  /** The bodies of the reports that Warp took for a run. */
  reports(id) {
    return this.warp.received('report-shutdown', id).map(({ body }) => JSON.parse(body));
  }

  /** The names of this runtime's containers, volumes or networks on the engine that contain `part`. */
  async objects(kind, part = '') {
    return (await objectsOf(this.server.instance, kind)).filter((name) => name.includes(part));
  }
}
