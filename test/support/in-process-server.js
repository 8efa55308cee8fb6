import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pino } from 'pino';

import { loadSettings } from '#src/config/settings.js';

import { StandInWarp } from '#src/demo/stand-in-warp.js';
import { startServer } from '#src/server/server.js';
import { MemoryEngine } from './memory-engine.js';
import { ServerClient, TOKEN } from './server-client.js';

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
 * folder outlive `stop`, so `boot` starts a server that takes over.
 */
export class InProcessServer extends ServerClient {
  images = IMAGES;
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

  get lines() {
    return this.#lines;
  }

  async boot() {
    const file = join(this.folder, 'settings.yaml');
    writeFileSync(file, JSON.stringify(this.settings));
    const log = pino({ base: undefined }, { write: (line) => this.#lines.push(line.trimEnd()) });
    const settings = loadSettings({ OZ_RUNTIME_CONFIG: file });
    this.#server = await startServer({ settings, log, openEngine: () => this.engine });
    this.url = this.#server.url;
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

  /** How often a run's agent has started. */
  starts(id) {
    return this.warp.received('started', id).length;
  }

  /** Resolves to an execution's first event of one type, whether it is past or still to come. */
  async event(id, type, executionId = '1') {
    const headers = { authorization: `Bearer ${TOKEN}` };
    const [response] = await once(get(`${this.url}/v1/events?after=0`, { headers }), 'response');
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
