import { spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type NetConnectOpts, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { type DemoBackend, dockerBackend, hostBackend } from '../../demo/backends.js';
import { publishShop } from '../../demo/contract-scenarios.js';
import { populate } from '../../demo/populate.js';
import { MAIN, type ServerProcess, spawnServer } from '../../demo/server-process.js';
import { StandInForge } from '../../demo/stand-in-forge.js';
import { StandInWarp } from '../../demo/stand-in-warp.js';
import { tour } from '../../demo/tour.js';

const WITH_DOCKER = fileURLToPath(new URL('../../../scripts/with-docker.sh', import.meta.url));
/** That script's exit status when it can neither find nor start a Docker engine. */
const NO_ENGINE = 69;
const RELAY_SOCKET = 'relay.sock';

interface DemoOptions {
  folder: string;
  keep: boolean;
  /** Set by Ctrl-C, SIGTERM or the terminal's closing. */
  interrupted: AbortSignal;
  /** Makes the server reachable for the user, and returns the URL to print. */
  publish: (url: string) => string;
}

function relayTo(target: NetConnectOpts): Server {
  return createServer((client) => pipeline(client, connect(target), client, () => undefined)).unref();
}

async function runDemo(backend: DemoBackend, { folder, keep, interrupted, publish }: DemoOptions): Promise<void> {
  const ended = interrupted.aborted ? Promise.resolve() : once(interrupted, 'abort');
  const token = randomBytes(16).toString('hex');
  const warp = new StandInWarp();
  const hasTools = spawnSync('bash', ['-c', 'type git npm']).status === 0;
  const forge = hasTools ? new StandInForge() : undefined;
  let server: ServerProcess | undefined;
  try {
    await Promise.all([warp.listen(backend.address), forge?.listen(backend.address)]);
    server = await spawnServer({
      OZ_RUNTIME_DATA_DIR: join(folder, 'data'),
      OZ_RUNTIME_TOKEN: token,
      OZ_RUNTIME_MAX_RUNS: '3',
      OZ_RUNTIME_PULL_POLICY: 'never',
      OZ_RUNTIME_MIN_FREE_SPACE: '64MiB',
      // This is how soon the end of a turn is noticed.
      OZ_RUNTIME_WARP_POLL_INTERVAL: '1s',
      // The stand-in Warp is on this machine, where no proxy would find it.
      NO_PROXY: backend.address,
      no_proxy: backend.address,
      ...backend.env,
    });
    console.log(`oz-runtime is serving, with stand-ins for Warp and its agent. Agents run ${backend.description}.`);
    const context = { url: server.url, token, warp, forge, ...backend.images };
    if (forge) await publishShop(context, forge);
    await Promise.race([tour(context).then(() => (keep ? populate(context) : undefined)), ended]);
    if (!keep || interrupted.aborted) return;
    const url = publish(server.url);
    console.log(`\nStill serving, until Ctrl-C. Open ${url} and sign in with the token, or for the command line:`);
    console.log(`  export OZ_RUNTIME_URL=${url}\n  export OZ_RUNTIME_TOKEN=${token}`);
    await Promise.race([ended, server.exited.then(() => Promise.reject(new Error('The server has stopped.')))]);
  } finally {
    server?.child.kill();
    await server?.exited;
    warp.close();
    forge?.close();
    await backend.clear(server?.instance);
  }
}

/**
 * Runs this command again under with-docker.sh, and returns its exit status. The child may be in another network
 * namespace, so the user's connections are relayed to it through a socket file.
 */
async function rerunWithDocker({ folder, keep, interrupted }: DemoOptions): Promise<number> {
  const relay = relayTo({ path: join(folder, RELAY_SOCKET) }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  const url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  const env = { ...process.env, OZ_DEMO_FOLDER: folder, OZ_DEMO_URL: url };
  const args = [WITH_DOCKER, process.execPath, MAIN, 'demo', ...(keep ? ['--keep'] : [])];
  const child = spawn('bash', args, { env, stdio: 'inherit' });
  interrupted.addEventListener('abort', () => child.kill());
  // An error means that there is no bash.
  const [status] = (await once(child, 'exit').catch(() => [NO_ENGINE])) as [number | null];
  relay.close();
  return status ?? 1;
}

/** The process that the user started. It uses the host engine if asked to, or if there is no Docker. */
async function runAsParent(options: DemoOptions): Promise<number> {
  if (process.env.OZ_RUNTIME_ENGINE?.trim().toLowerCase() !== 'host') {
    const status = await rerunWithDocker(options);
    if (options.interrupted.aborted) return 0;
    if (status !== NO_ENGINE) return status;
    console.log('No Docker can be had here, so the demo uses the host engine.');
  }
  await runDemo(hostBackend(options.folder), options);
  return 0;
}

/** The process that with-docker.sh started. */
async function runAsChild(options: DemoOptions): Promise<number> {
  const publish = (url: string): string => {
    relayTo({ host: '127.0.0.1', port: Number(new URL(url).port) }).listen(join(options.folder, RELAY_SOCKET));
    return process.env.OZ_DEMO_URL ?? url;
  };
  await runDemo(await dockerBackend(), { ...options, publish });
  return 0;
}

export async function demo({ keep = false }: { keep?: boolean }): Promise<void> {
  const interrupt = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupt.abort());
  // A reader that goes away, as `head` does, must not cut the clean-up short.
  process.stdout.on('error', () => interrupt.abort());
  const given = process.env.OZ_DEMO_FOLDER;
  const folder = given ?? mkdtempSync(join(tmpdir(), 'oz-demo-'));
  const options: DemoOptions = { folder, keep, interrupted: interrupt.signal, publish: (url) => url };
  let status = 0;
  try {
    status = await (given ? runAsChild(options) : runAsParent(options));
  } catch (error) {
    // Ctrl-C reaches the server too, so calls to it fail.
    if (!interrupt.signal.aborted) throw error;
  } finally {
    if (!given) rmSync(folder, { recursive: true, force: true });
  }
  process.exit(status);
}
