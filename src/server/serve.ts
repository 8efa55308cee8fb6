import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { steadyNow } from '../async/timers.js';
import { URL_FILE } from '../config/locations.js';
import { loadSettings, type Settings } from '../config/settings.js';
import { openEngine } from './engines.js';
import { openLog } from './log.js';
import { type Server, type ServerOptions, startServer } from './server.js';

/** Resolves once the engine has been down for longer than `engine_outage_exit`, if that is set. */
function untilLongOutage(
  { engineHealth }: Server,
  { engine_outage_exit: limit }: Settings,
  log: Logger,
): Promise<void> {
  return new Promise((resolve) => {
    if (!limit) return;
    setInterval(() => {
      if (steadyNow() - (engineHealth.lostAt ?? Infinity) < limit) return;
      log.error('the engine has been away for longer than engine_outage_exit');
      resolve();
    }, 1000).unref();
  });
}

/** Runs the server as this process, until a signal or a long outage of the engine ends it. */
export async function serve(flags: Pick<ServerOptions, 'forgetSecrets' | 'skipUpgradeCopy'>): Promise<void> {
  const settings = loadSettings(process.env);
  const log = openLog(settings.log_level);
  const signalled = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
  const server = await startServer({ ...flags, settings, log, openEngine });
  const { url, instance } = server;

  const urlFile = join(settings.data_dir, URL_FILE);
  let wroteUrl = false;
  try {
    writeFileSync(urlFile, `${url}\n`);
    wroteUrl = true;
  } catch (err) {
    log.warn({ err }, 'cannot record the URL for the command line');
  }
  log.info({ url, instance }, 'serving');

  const status = await Promise.race([signalled.then(() => 0), untilLongOutage(server, settings, log).then(() => 1)]);
  log.info('stopping; agents go on running');
  if (wroteUrl) rmSync(urlFile, { force: true });
  await server.stop();
  process.exit(status);
}
