import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import type { AddressInfo, NetConnectOpts, Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { removeInstance } from '../demo/clean-up.js';
import { buildStandInImages, docker } from '../demo/images.js';
import { MAIN, startServer } from '../demo/server-process.js';
import { StandInWarp } from '../demo/stand-in-warp.js';
import { tour } from '../demo/tour.js';

const WITH_DOCKER = fileURLToPath(new URL('../../scripts/with-docker.sh', import.meta.url));

function relayTo(target: NetConnectOpts): Server {
  return createServer((client) => pipeline(client, connect(target), client, () => undefined)).unref();
}

/** Gets an engine and runs the demo beside it. That may be in a network of its own, so a socket file leads in. */
async function outside(keep: boolean): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'oz-demo-'));
  const door = relayTo({ path: join(folder, 'door') }).listen(0, '127.0.0.1');
  await once(door, 'listening');
  const env = {
    ...process.env,
    OZ_DEMO_FOLDER: folder,
    OZ_DEMO_URL: `http://127.0.0.1:${(door.address() as AddressInfo).port}`,
  };
  const child = spawn('bash', [WITH_DOCKER, process.execPath, MAIN, 'demo', ...(keep ? ['--keep'] : [])], {
    env,
    stdio: 'inherit',
  });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill());
  const [status] = (await once(child, 'exit')) as [number | null];
  rmSync(folder, { recursive: true, force: true });
  process.exit(status ?? 1);
}

async function inside(folder: string, keep: boolean): Promise<void> {
  const interrupted = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  const token = randomBytes(16).toString('hex');
  const images = await buildStandInImages(`oz-demo-${randomBytes(3).toString('hex')}`);
  const warp = await new StandInWarp().listen(process.env.HOST_IP ?? '127.0.0.1');
  const server = await startServer({
    OZ_RUNTIME_DATA_DIR: join(folder, 'data'),
    OZ_RUNTIME_TOKEN: token,
    OZ_RUNTIME_PULL_POLICY: 'never',
    OZ_RUNTIME_MIN_FREE_SPACE: '64MiB',
  });
  try {
    console.log('oz-runtime is serving, with stand-ins for Warp and its agent.');
    await Promise.race([tour({ url: server.url, token, warp, ...images }), interrupted]);
    if (!keep) return;
    relayTo({ host: '127.0.0.1', port: Number(new URL(server.url).port) }).listen(join(folder, 'door'));
    console.log(
      `\nStill serving, until Ctrl-C.\n  export OZ_RUNTIME_URL=${process.env.OZ_DEMO_URL}\n  export OZ_RUNTIME_TOKEN=${token}`,
    );
    await interrupted;
  } finally {
    server.child.kill();
    await server.exited;
    warp.close();
    await removeInstance(server.instance);
    await docker('rmi', images.image, images.agentImage);
  }
}

export async function demo({ keep = false }: { keep?: boolean }): Promise<void> {
  const folder = process.env.OZ_DEMO_FOLDER;
  await (folder ? inside(folder, keep) : outside(keep));
  process.exit(0);
}
