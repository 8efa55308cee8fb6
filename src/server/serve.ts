import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { destination, type Logger, pino } from 'pino';
import { buildApp } from '../api/app.js';
import { TOKEN_FILE, URL_FILE } from '../config/locations.js';
import { loadSettings, type NamedToken, type Settings } from '../config/settings.js';
import { Contracts } from '../contracts/contracts.js';
import { loadCipher } from '../db/cipher.js';
import { claimDataFolder, DATABASE_FILE, keptSecret } from '../db/data-folder.js';
import { Database } from '../db/database.js';
import { Meta } from '../db/meta.js';
import { Runtime } from '../runs/runtime.js';
import type { EngineHealth } from '../runs/scheduling/engine-health.js';
import { WarpApi } from '../warp/api.js';
import { openEngine } from './engines.js';

/** The name that marks this runtime's things on the engine. It goes with the database, so a restored copy finds them. */
function instanceOf(meta: Meta): string {
  const instance = meta.get('instance') ?? randomBytes(4).toString('hex');
  if (!meta.get('instance')) meta.set('instance', instance);
  return instance;
}

function withAdminToken({ token, tokens, data_dir }: Settings, log: Logger): NamedToken[] {
  if (token) return tokens;
  const path = join(data_dir, TOKEN_FILE);
  log.info({ path }, "the admin's token is in a file");
  return [...tokens, { name: 'admin', scope: 'admin', token: keptSecret(path) }];
}

/** Compose shares this file with the worker's container, so that nobody has to make a token up. */
function workerToken({ OZ_WORKER_TOKEN_FILE: path }: NodeJS.ProcessEnv): NamedToken[] {
  return path ? [{ name: 'compose-worker', scope: 'dispatch', token: keptSecret(path) }] : [];
}

function localUrl({ address, port }: AddressInfo, tls: boolean): string {
  const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return `${tls ? 'https' : 'http'}://${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** Resolves to the exit status once the server should stop. */
function untilStop(
  engineHealth: EngineHealth,
  { engine_outage_exit: patience }: Settings,
  log: Logger,
): Promise<number> {
  return new Promise((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => resolve(0));
    if (!patience) return;
    setInterval(() => {
      if (Date.now() - (engineHealth.lostAt ?? Infinity) < patience) return;
      log.error('the engine has been away for longer than engine_outage_exit');
      resolve(1);
    }, 1000).unref();
  });
}

export async function serve({ forgetSecrets = false }: { forgetSecrets?: boolean }): Promise<void> {
  const { env } = process;
  const settings = loadSettings(env);
  // Written in the background, so that a slow reader of the log never holds up a dispatch.
  const output = destination({ sync: false, maxLength: 16 * 2 ** 20, maxWrite: 64 * 1024 });
  const log = pino({ level: settings.log_level, base: undefined, timestamp: pino.stdTimeFunctions.isoTime }, output);
  const cleanUp: (() => unknown)[] = [claimDataFolder(settings.data_dir)];
  let status: number;
  try {
    const db = new Database(join(settings.data_dir, DATABASE_FILE));
    cleanUp.push(() => db.close());
    const meta = new Meta(db);
    const cipher = loadCipher(db, settings.key_file, forgetSecrets);
    const instance = instanceOf(meta);
    await db.durable();

    const engine = openEngine({ instance, settings, notes: meta, env, log });
    const warp = new WarpApi({ ...settings.environment, ...env });
    const runtime = new Runtime({ instance, db, meta, cipher, engine, warp, settings, log });
    let url = '';
    const publicUrl = (): string => new URL(settings.public_url ?? url).origin;
    const contracts = new Contracts({ runtime, engine, warp, settings, publicUrl, log });
    const stop = untilStop(runtime.engineHealth, settings, log);
    const tokens = [...withAdminToken(settings, log), ...workerToken(env)];
    const app = await buildApp({ runtime, contracts, settings, tokens, log });
    await app.listen(settings.listen);
    url = localUrl(app.server.address() as AddressInfo, settings.tls_cert !== undefined);
    contracts.start();
    runtime.start();
    cleanUp.push(() => Promise.all([app.close(), runtime.stop()]));
    cleanUp.push(() => contracts.stop());

    const urlFile = join(settings.data_dir, URL_FILE);
    try {
      writeFileSync(urlFile, `${url}\n`);
      cleanUp.push(() => rmSync(urlFile, { force: true }));
    } catch (err) {
      log.warn({ err }, 'cannot record the URL for the command line');
    }
    log.info({ url, instance }, 'serving');

    status = await stop;
    log.info('stopping; agents go on running');
  } finally {
    for (const step of cleanUp.reverse()) await step();
  }
  // Pulls and reports under way are not waited for: the next start takes them up.
  process.exit(status);
}
