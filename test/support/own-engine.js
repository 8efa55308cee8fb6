import { execFile, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { eventually } from './eventually.js';

// Import this first in a test file that stops the engine or changes its host: the file is run again in namespaces
// and beside an engine of its own.
if (!process.env.OWN_ENGINE) {
  if (process.getuid() !== 0) {
    console.log('TAP version 14\n1..0 # SKIP needs root, to run an engine of its own');
    console.error(`Skipped ${process.argv[1]}: it needs root, to run an engine of its own.`);
    process.exit(0);
  }
  const script = fileURLToPath(new URL('../../scripts/with-docker.sh', import.meta.url));
  const env = { ...process.env, OWN_ENGINE: '1' };
  process.exit(spawnSync(script, [process.execPath, ...process.argv.slice(1)], { env, stdio: 'inherit' }).status ?? 1);
}

const { RIG } = process.env;

export const enginePid = () => Number(readFileSync(`${RIG}/docker.pid`, 'utf8'));

export async function stopEngine(signal = 'SIGTERM') {
  const pid = enginePid();
  process.kill(pid, signal);
  await eventually('the engine has exited', () => !existsSync(`/proc/${pid}`));
}

/** `config` replaces the engine's daemon.json. */
export async function startEngine(config) {
  if (config) writeFileSync(`${RIG}/daemon.json`, JSON.stringify(config));
  await promisify(execFile)(`${RIG}/start-engine`);
}
