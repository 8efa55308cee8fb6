import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { objectsOf, removeInstance } from '#src/demo/clean-up.js';

import { spawnServer } from '#src/demo/server-process.js';
import { StandInWarp } from '#src/demo/stand-in-warp.js';

import { standInImages } from './images.js';
import { ServerClient, TOKEN } from './server-client.js';

export { TOKEN };

// Standbys are off unless a test asks, because each one costs the engine as much as a run.
const SETTINGS = { token: TOKEN, pull_policy: 'if-not-present', standbys: 0, max_runs: 8, min_free_space: '16MiB' };
// Without root the engine is the contributor's own, and its firewall is left alone.
if (process.getuid() !== 0) SETTINGS.blocked_ranges = 'none';

/** The real server in a process of its own, on the real engine, with a stand-in Warp. */
export class Harness extends ServerClient {
  /** `settings` are as in the settings file; `env` is added to the server's environment; `firstBoot` goes to `boot`. */
  static async start(t, settings = {}, env = {}, firstBoot = {}) {
    const harness = new Harness();
    harness.folder = mkdtempSync(join(process.env.RIG ?? tmpdir(), 'test-'));
    harness.settings = { ...SETTINGS, data_dir: join(harness.folder, 'data'), ...settings };
    harness.env = env;
    harness.warp = await new StandInWarp().listen(process.env.HOST_IP);
    t?.teardown(() => harness.close(t.passing()));
    [harness.images] = await Promise.all([standInImages(), harness.boot(firstBoot)]);
    return harness;
  }

  /** Every line that the server has logged, over all its restarts. */
  get lines() {
    return this.#servers.flatMap((server) => server.lines);
  }
  #servers = [];

  async boot({ env = {}, args, spawn = spawnServer } = {}) {
    const file = join(this.folder, 'settings.yaml');
    writeFileSync(file, stringify(this.settings));
    this.server = await spawn({ OZ_RUNTIME_CONFIG: file, ...this.env, ...env }, args);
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

  /** The names of this runtime's containers, volumes or networks on the engine that contain `part`. */
  async objects(kind, part = '') {
    return (await objectsOf(this.server.instance, kind)).filter((name) => name.includes(part));
  }
}
