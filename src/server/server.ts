import { randomBytes } from 'node:crypto';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { TOKEN_FILE } from '../config/locations.js';
import type { NamedToken, Settings } from '../config/settings.js';
import { loadCipher } from '../db/cipher.js';
import { claimDataFolder, DATABASE_FILE, keptSecret } from '../db/data-folder.js';
import { Database } from '../db/database.js';
import { Meta } from '../db/meta.js';
import type { Engine, EngineOptions } from '../engine/engine.js';
import type { EngineHealth } from '../runs/scheduling/engine-health.js';
import { WarpApi } from '../warp/api.js';
import { buildServices } from './services.js';

export interface ServerOptions {
  settings: Settings;
  log: Logger;
  openEngine: (options: EngineOptions) => Engine | Promise<Engine>;
  /** Starts with a new encryption key even though stored secrets need the old one. */
  forgetSecrets?: boolean;
  /** Migrates an older database without first making a copy of it. */
  skipUpgradeCopy?: boolean;
}

export interface Server {
  url: string;
  instance: string;
  engineHealth: EngineHealth;
  /** Agents go on running. Pulls and reports under way are not awaited, since the next start takes them up. */
  stop: () => Promise<void>;
}

/** The instance's name is kept in the database, so that a restored copy finds its resources on the engine. */
function loadInstance(meta: Meta): string {
  const instance = meta.get('instance') ?? randomBytes(4).toString('hex');
  if (!meta.get('instance')) meta.set('instance', instance);
  return instance;
}

function loadTokens({ token, tokens, data_dir }: Settings, log: Logger): NamedToken[] {
  const all = [...tokens];
  if (!token) {
    const path = join(data_dir, TOKEN_FILE);
    log.info({ path }, "the admin's token is in a file");
    all.push({ name: 'admin', scope: 'admin', token: keptSecret(path) });
  }
  // Compose shares this file with the worker's container, so that nobody has to make a token up.
  const workerFile = process.env.OZ_WORKER_TOKEN_FILE;
  if (workerFile) all.push({ name: 'compose-worker', scope: 'dispatch', token: keptSecret(workerFile) });
  return all;
}

function localUrl({ address, port }: AddressInfo, tls: boolean): string {
  const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return `${tls ? 'https' : 'http'}://${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** Opens the data folder, listens, and starts the background work. */
export async function startServer(options: ServerOptions): Promise<Server> {
  const { settings, log } = options;
  const { env } = process;
  const cleanUps: (() => unknown)[] = [claimDataFolder(settings.data_dir)];
  const stop = async (): Promise<void> => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  };

  try {
    const db = new Database(join(settings.data_dir, DATABASE_FILE), { skipUpgradeCopy: options.skipUpgradeCopy });
    cleanUps.push(() => db.close());
    const meta = new Meta(db);
    const cipher = loadCipher(db, settings.key_file, options.forgetSecrets);
    const instance = loadInstance(meta);
    await db.durable();

    const engine = await options.openEngine({ instance, settings, notes: meta, env, log });
    const warp = new WarpApi({ ...settings.environment, ...env });
    // Requests to Warp that are under way must not delay the stop.
    cleanUps.push(() => void warp.close());
    let url = '';
    const publicUrl = (): string => new URL(settings.public_url ?? url).origin;
    const foundation = { instance, db, meta, cipher, engine, warp, settings, log };
    const services = await buildServices(foundation, loadTokens(settings, log), publicUrl);
    await services.app.listen(settings.listen);
    url = localUrl(services.app.server.address() as AddressInfo, settings.tls_cert !== undefined);
    services.start();
    cleanUps.push(services.stop);
    return { url, instance, engineHealth: services.runs.engineHealth, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
