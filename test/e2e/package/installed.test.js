import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { removeInstance } from '#src/demo/clean-up.js';
import { StandInWarp } from '#src/demo/stand-in-warp.js';
import { eventually } from '../../support/eventually.js';
import { Harness, TOKEN } from '../../support/harness.js';
import { standInImages } from '../../support/images.js';

// Each argument is an installed command.
t.ok(process.argv.length > 2, 'there is an installation to test');
for (const command of process.argv.slice(2)) {
  const cwd = mkdtempSync(join(process.env.RIG, 'installed-'));
  const installed = (path) => join(realpathSync(command), '../../..', path);

  t.test(`${command}: the command takes a run from dispatch to report`, async (t) => {
    const env = {
      ...process.env,
      OZ_RUNTIME_DATA_DIR: join(cwd, 'data'),
      OZ_RUNTIME_LISTEN: '127.0.0.1:0',
      OZ_RUNTIME_TOKEN: TOKEN,
      OZ_RUNTIME_PULL_POLICY: 'never',
      // Without root the engine is the contributor's own, and its firewall is left alone.
      ...(process.getuid() !== 0 && { OZ_RUNTIME_BLOCKED_RANGES: 'none' }),
    };
    const server = spawn(command, ['serve'], { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
    let log = '';
    server.stdout.on('data', (chunk) => (log += chunk));
    const { url, instance } = JSON.parse(await eventually('it serves', () => /.*"msg":"serving"}/.exec(log)?.[0]));
    const warp = await new StandInWarp().listen(process.env.HOST_IP);
    t.teardown(async () => {
      warp.close();
      server.kill();
      await once(server, 'exit');
      await removeInstance(instance);
    });

    const client = Object.assign(new Harness(), { url, warp, images: await standInImages() });
    const run = await client.run({ script: 'echo done' });
    t.has(run, { outcome: 'completed', report: { state: 'sent' }, log: 'done\n' });
    t.same(client.reports(run.run_id), [{}]);
    for (const path of ['/', '/docs', '/openapi.yaml', '/metrics']) t.ok(await client.get(path), `${path} is served`);
    if (process.getuid() === 0) t.match(log, '"firewall":"present"');
  });

  t.test(`${command}: the demo runs`, async (t) => {
    const { stdout } = await promisify(execFile)(command, ['demo'], { cwd });
    for (const words of ['completed', 'failed', 'cancelled', 'report-shutdown']) t.match(stdout, words);
  });

  t.test(`${command}: what an operator copies is there`, async (t) => {
    for (const file of ['oz-runtime.service', 'alerts.yaml', 'worker/worker.yaml', 'worker/post.sh']) {
      t.ok(existsSync(installed(`deploy/${file}`)), file);
    }
  });
}
