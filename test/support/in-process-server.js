import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough, Readable } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { pino } from 'pino';

import { loadSettings } from '#src/config/settings.js';

import { standInPayload } from '#src/demo/payload.js';
import { StandInWarp } from '#src/demo/stand-in-warp.js';
import { startServer } from '#src/server/server.js';
import { MemoryEngine } from './memory-engine.js';

const TOKEN = 'admin-token-for-tests';
const IMAGES = { image: 'task:1', agentImage: 'agent:1' };
const SETTINGS = {
  listen: '127.0.0.1:0',
  token: TOKEN,
  pull_policy: 'if-not-present',
  standbys: 0,
  max_runs: 8,
  min_free_space: 0,
};

const MAKE_FIFO = 'mkfifo "$HOME/fifo" 2>/dev/null';
/** The script of an agent that waits until `InProcessServer.tell` gives it a command, and exits after running it. */
export const AWAIT_ORDER = `${MAKE_FIFO}; cat "$HOME/fifo" >"$HOME/order" & wait $!; . "$HOME/order"`;

/**
 * The real server in the test's own process, on the memory engine, with a stand-in Warp. The engine, Warp and the data
 * folder outlive `stop`, so `boot` starts a server that takes over. Methods that the Harness also has mean the same.
 */
export class InProcessServer {
  engine = new MemoryEngine({ images: Object.values(IMAGES) });
  #lines = [];
  #server;

  /** `settings` are as in the settings file. */
  static async start(settings = {}) {
    const h = new InProcessServer();
    h.folder = mkdtempSync(join(tmpdir(), 'oz-test-'));
    h.settings = { ...SETTINGS, data_dir: join(h.folder, 'data'), ...settings };
    h.warp = await new StandInWarp().listen('127.0.0.1');
    await h.boot();
    return h;
  }

  async boot() {
    const file = join(this.folder, 'settings.yaml');
    writeFileSync(file, JSON.stringify(this.settings));
    const log = pino({ base: undefined }, { write: (line) => this.#lines.push(line.trimEnd()) });
    const settings = loadSettings({ OZ_RUNTIME_CONFIG: file });
    this.#server = await startServer({ settings, log, openEngine: () => this.engine });
  }

  async stop() {
    const server = this.#server;
    this.#server = undefined;
    await server?.stop();
    this.engine.dropConnections();
  }

  /** Removes everything, and shows the server's log after a failure. */
  async close(passing) {
    if (!passing) console.error(this.#lines.slice(-60).join('\n'));
    await this.stop();
    await this.engine.close();
    this.warp.close();
    rmSync(this.folder, { recursive: true });
  }

  /** Uses node:http, because fetch would add a tenth of a second to each test file. */
  async #open(method, path, body) {
    const headers = { authorization: `Bearer ${TOKEN}`, ...(body && { 'content-type': 'application/json' }) };
    const sent = request(this.#server.url + path, { method, headers }).end(JSON.stringify(body));
    const [response] = await once(sent, 'response');
    return response;
  }

  /** Gives `{ status, body }`, with the body parsed if it is JSON. */
  async request(method, path, { body } = {}) {
    const response = await this.#open(method, path, body);
    const read = response.headers['content-type']?.includes('json') ? json : text;
    return { status: response.statusCode, body: await read(response) };
  }

  async get(path) {
    const { status, body } = await this.request('GET', path);
    if (status !== 200) throw new Error(`GET ${path} answered ${status}: ${JSON.stringify(body)}`);
    return body;
  }

  /** A raw payload for the stand-in agent. The options are `standInPayload`'s, and `extra` overrides fields. */
  payload({ extra, ...options } = {}) {
    return { ...standInPayload({ warpUrl: this.warp.url, ...IMAGES, ...options }), ...extra };
  }

  /** Sends a payload, and gives its run's id. */
  async send(payload) {
    const { status, body } = await this.request('POST', '/oz/dispatch', { body: payload });
    if (status !== 202) throw new Error(`The dispatch answered ${status}: ${JSON.stringify(body)}`);
    return body.run_id;
  }

  dispatch(options) {
    return this.send(this.payload(options));
  }

  cancel(run_id, body) {
    return this.request('POST', '/oz/cancel', { body: { run_id, ...body } });
  }

  show(id) {
    return this.get(`/v1/runs/${id}`);
  }

  logs(id) {
    return this.get(`/v1/runs/${id}/logs`);
  }

  async finished(id, executionId) {
    const run = await this.get(`/v1/runs/${id}?wait=20s${executionId ? `&execution_id=${executionId}` : ''}`);
    if (run.state !== 'finished') throw new Error(`The run is still ${run.state}.`);
    return run;
  }

  /** Dispatches, and gives the finished run. */
  async run(options) {
    return this.finished(await this.dispatch(options));
  }

  /** How often a run's agent has started. */
  starts(id) {
    return this.warp.received('started', id).length;
  }

  /** The bodies of the reports that Warp took for a run. */
  reports(id) {
    return this.warp.received('report-shutdown', id).map(({ body }) => JSON.parse(body));
  }

  /** Resolves to an execution's first event of one type, whether it is past or still to come. */
  async event(id, type, executionId = '1') {
    const response = await this.#open('GET', '/v1/events?after=0');
    try {
      for await (const line of createInterface(response)) {
        const event = line.startsWith('data: ') && JSON.parse(line.slice('data: '.length));
        if (event.run_id === id && event.execution_id === executionId && event.type === type) return event;
      }
    } finally {
      response.on('error', () => undefined).destroy();
    }
    throw new Error(`The server stopped before the event ${type}.`);
  }

  /** Dispatches an agent, by default one that waits for `tell`. Gives its run's `id` and its `sandbox` once it runs. */
  async running({ script = AWAIT_ORDER, ...options } = {}) {
    const id = await this.dispatch({ script, ...options });
    return { id, sandbox: await this.sandboxOf(id) };
  }

  /** The MemorySandbox of a run, once both Warp and the server know that its agent has started. */
  async sandboxOf(id) {
    await Promise.all([this.warp.until('started', id), this.event(id, 'launched')]);
    return this.engine.sandbox((await this.show(id)).sandbox);
  }

  /** Runs a shell script in a MemorySandbox, behind the server's back. Gives `{ status, stdout, stderr }`. */
  async sh(sandbox, script, input = '') {
    const [stdout, stderr] = [new PassThrough(), new PassThrough()];
    const printed = Promise.all([text(stdout), text(stderr)]);
    const status = await sandbox.terminal(['sh', '-c', script], { stdin: Readable.from([input]), stdout, stderr });
    stdout.end();
    stderr.end();
    const [out, err] = await printed;
    return { status, stdout: out, stderr: err };
  }

  /** Gives an `AWAIT_ORDER` agent its one command, and resolves when the agent has exited. */
  async tell(sandbox, command) {
    await this.sh(sandbox, `${MAKE_FIFO}; cat >"$HOME/fifo"`, `${command}\n`);
    await sandbox.stopped;
  }
}
