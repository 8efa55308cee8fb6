import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { standInPayload } from '#src/demo/payload.js';
import { spawnServer } from '#src/demo/server-process.js';
import { StandInWarp } from '#src/demo/stand-in-warp.js';
import { cli, scratch } from '../../../support/run-cli.js';

const OZ_BIN = fileURLToPath(new URL('../../../../docker/stand-in/oz', import.meta.url));

t.test(
  "exec finds a host sandbox from a shell with none of the server's environment, and doctor tries one",
  async (t) => {
    const folder = scratch(t);
    const env = { OZ_RUNTIME_DATA_DIR: join(folder, 'data'), OZ_RUNTIME_TOKEN: 'admin' };
    const serving = {
      ...env,
      OZ_BIN,
      OZ_RUNTIME_ENGINE: 'host',
      OZ_RUNTIME_STANDBYS: '0',
      OZ_RUNTIME_MIN_FREE_SPACE: '0',
      TMPDIR: join(folder, 'tmp'),
    };
    mkdirSync(serving.TMPDIR);
    const warp = await new StandInWarp().listen('127.0.0.1');
    const server = await spawnServer(serving);
    const payload = standInPayload({
      warpUrl: warp.url,
      image: 'ubuntu:22.04',
      script: 'echo here >note; post stand-in/signal ready; idle',
    });
    try {
      const worker = { OZ_DISPATCH_URL: `${server.url}/oz/dispatch`, OZ_DISPATCH_AUTH_HEADER: 'Bearer admin' };
      await cli(['dispatch'], { env: worker, input: JSON.stringify(payload) });
      await warp.until('signal', payload.run_id);
      t.has(await cli(['exec', payload.run_id, 'cat', 'note'], { env }), { status: 0, stdout: 'here\n' });
      t.match(await cli(['doctor'], { env: serving }), { status: 0, stdout: /ok +sandbox/ });
      t.same(readdirSync(serving.TMPDIR), [`oz-runtime-${server.instance}`]);
    } finally {
      await cli(['cancel', payload.run_id, '--force', '--wait'], { env });
      server.child.kill();
      await server.exited;
      warp.close();
    }
  },
);
