import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { StandInForge } from '#src/demo/stand-in-forge.js';
import { eventually } from './eventually.js';

/** Like an install, this does its work only once. What it writes tells one build from another. */
export const INSTALL = 'cd web && mkdir -p deps && { [ -e deps/id ] || cat /proc/sys/kernel/random/uuid >deps/id; }';

/** A forge with the repository `web`, and a prebuild of it. Set `h` to the server that has `settings`. */
export class PrebuildRig {
  /** `folder` takes the token's file, and `host` is where sandboxes reach this machine. */
  static async start(t, { folder, host, image, ...prebuild }) {
    const rig = new PrebuildRig();
    rig.forge = await new StandInForge().listen(host);
    t.teardown(() => rig.forge.close());
    const url = await rig.forge.create('web', { 'version.txt': 'one\n', '.gitignore': 'deps\n' });
    rig.tokenFile = join(folder, 'forge-token');
    writeFileSync(rig.tokenFile, `${rig.forge.token}\n`);
    rig.runToken = rig.forge.grant('web');
    const environment = [{ name: 'GITHUB_ACCESS_TOKEN', value_file: rig.tokenFile }];
    rig.prebuild = {
      name: 'web',
      environment_id: 'E1',
      image,
      repos: [url],
      setup: [INSTALL],
      environment,
      ...prebuild,
    };
    rig.settings = { prebuilds: [rig.prebuild] };
    return rig;
  }

  show() {
    return this.h.get('/v1/prebuilds/web');
  }

  /** Resolves to the prebuild once it is not building. */
  settled() {
    const isSettled = async () => {
      const prebuild = await this.show();
      return prebuild.state !== 'building' && prebuild;
    };
    return eventually('the prebuild has been built', isSettled, 300_000);
  }

  /** Like `settled`, but it throws if the build failed. */
  async ready() {
    const prebuild = await this.settled();
    if (prebuild.state !== 'ready') throw new Error(`The prebuild failed:\n${prebuild.log}`);
    return prebuild;
  }

  async rebuild() {
    await this.h.request('POST', '/v1/prebuilds/web');
    return this.settled();
  }

  /** Restarts the server with these fields of the prebuild changed, and resolves to the prebuild once it is built. */
  async change(fields) {
    await this.h.stop();
    Object.assign(this.prebuild, fields);
    await this.h.boot();
    return this.settled();
  }

  /** The options of a dispatch for the prebuild's environment, which Warp is told of. */
  options({ token = this.runToken, ...options } = {}) {
    const { environment_id: environment, image, repos, setup } = this.prebuild;
    this.h.warp.environments.set(environment, { repositories: repos, setUp: setup });
    return { image, environment, ...options, env: { ...(token && { GITHUB_ACCESS_TOKEN: token }), ...options.env } };
  }

  /** Runs a script as the agent. The run's `printed` is its output, and `skipped` is why it had no prebuild. */
  async run(script, options) {
    const run = await this.h.run(this.options({ script: `echo ---; ${script}`, ...options }));
    const skipped = (await this.h.events(run.run_id)).find(({ type }) => type === 'prebuild_skipped')?.detail.cause;
    return { ...run, skipped, printed: run.log.split('---\n')[1] };
  }

  /** Like `run`, once the prebuild has what the next run needs. */
  async runWhenReady(script, options) {
    await this.ready();
    return this.run(script, options);
  }
}
