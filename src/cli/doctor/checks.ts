import { accessSync, constants, existsSync, statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Status } from '../../api/routes/server.js';
import type { Settings } from '../../config/settings.js';
import type { Check } from '../../engine/doctor.js';
import type { EngineFacts } from '../../engine/engine.js';
import { formatSize } from '../../text/size.js';
import { call } from '../client/api.js';
import { CommandError } from '../exit.js';
import { checkPresets } from './presets.js';
import type { EngineTrial } from './trial.js';

const GiB = 2 ** 30;
/** Room for a task image and a few sidecars, beyond `min_free_space`. */
const ROOM_FOR_IMAGES = 5 * GiB;

function checkSilentServer(error: Error): Check {
  const name = 'server';
  const unreachable = error instanceof CommandError && error.kind === 'unreachable';
  if (unreachable && !process.env.OZ_RUNTIME_URL?.trim())
    return { name, result: 'skip', detail: 'None is running on this machine.', fix: 'Run: oz-runtime serve' };
  const fix = "Check OZ_RUNTIME_URL and OZ_RUNTIME_TOKEN, and the server's log.";
  return { name, result: 'fail', detail: error.message, fix };
}

/** Checks the server, and the presets that it needs whether it answers or not. */
export async function checkServer(settings: Settings): Promise<Check[]> {
  let status: Status;
  try {
    status = await call('GET', '/v1/status');
  } catch (error) {
    const silent = checkSilentServer(error as Error);
    // A server that exists but did not answer may have its database elsewhere.
    return [silent, ...checkPresets(settings, silent.result === 'skip' ? undefined : {})];
  }
  return [...checkStatus(status), ...checkPresets(settings, status)];
}

function checkStatus(status: Status): Check[] {
  const name = 'server';
  const { version, starting, running, queued, capacity, obstacles, draining, strays } = status;
  const load = `${starting + running} of ${capacity ?? 'no'} slots in use, ${queued} queued`;
  const checks: Check[] = [{ name, result: 'ok', detail: `oz-runtime ${version}: ${load}.` }];
  for (const obstacle of obstacles) {
    const fix = 'Mend that. Queued runs then start by themselves.';
    checks.push({ name, result: 'fail', detail: `It cannot launch. ${obstacle}`, fix });
  }
  if (draining) {
    const fix = 'Run: oz-runtime drain --undo';
    checks.push({ name, result: 'warn', detail: 'It is draining, and launches nothing.', fix });
  }
  if (strays.length > 0) {
    const detail = `Its database does not know these launched sandboxes: ${strays.join(', ')}.`;
    checks.push({ name, result: 'warn', detail, fix: 'Remove each from the engine once its agent has ended.' });
  }
  return checks;
}

export function checkPlatform({ platform }: EngineFacts): Check {
  const name = 'platform';
  if (/^(linux|darwin)\/(amd64|arm64)$/.test(platform)) return { name, result: 'ok', detail: platform };
  const detail = `Warp's agent does not run on ${platform}.`;
  return { name, result: 'fail', detail, fix: 'Use a Linux engine on amd64 or arm64.' };
}

export function checkWarnings({ warnings }: EngineFacts): Check[] {
  return warnings.map(([detail, fix]) => ({ name: 'limits', result: 'warn', detail, fix }));
}

function checkLimits({ facts, defaultMemory }: EngineTrial): Check[] {
  const name = 'limits';
  const { memory } = facts;
  const checks = checkWarnings(facts);
  if (defaultMemory > memory) {
    const detail = `A run may take ${formatSize(defaultMemory)}, but the engine has only ${formatSize(memory)}.`;
    checks.push({ name, result: 'warn', detail, fix: 'Lower the memory setting.' });
  }
  if (memory < 2 * GiB) {
    const detail = `The engine has ${formatSize(memory)} of memory.`;
    checks.push({ name, result: 'warn', detail, fix: 'Give it 2 GiB or more for each agent.' });
  }
  const detail = `Memory, CPU and process limits work. A run gets ${formatSize(defaultMemory)} of ${formatSize(memory)}.`;
  return checks.length > 0 ? checks : [{ name, result: 'ok', detail }];
}

function checkLiveRestore({ liveRestore }: EngineFacts): Check {
  const name = 'live-restore';
  if (liveRestore) return { name, result: 'ok', detail: 'Agents outlive a restart of the engine.' };
  return {
    name,
    result: 'warn',
    detail: 'It is off, so restarting or upgrading Docker stops every agent.',
    fix: 'Put "live-restore": true in /etc/docker/daemon.json, and run: sudo systemctl reload docker',
  };
}

function checkStorage({ storagePath }: EngineFacts, settings: Settings): Check {
  if (storagePath)
    return checkDisk(storagePath, settings, 'Remove unused images (docker image prune -a)', ROOM_FOR_IMAGES);
  const detail = "The engine's folder cannot be seen from here.";
  return { name: 'disk', result: 'skip', detail, fix: "Watch its free space on the engine's host." };
}

/** The checks of an engine that runs on a single machine. */
export function checkMachine(trial: EngineTrial): Check[] {
  const { facts, settings } = trial;
  return [checkPlatform(facts), ...checkLimits(trial), checkLiveRestore(facts), checkStorage(facts, settings)];
}

function nearestExisting(folder: string): string {
  return existsSync(folder) ? folder : nearestExisting(dirname(folder));
}

function checkDisk(folder: string, { min_free_space: least }: Settings, advice: string, room: number): Check {
  const name = 'disk';
  const { bavail, bsize } = statfsSync(nearestExisting(folder));
  const free = bavail * bsize;
  const detail = `${formatSize(free)} free for ${folder}.`;
  if (free >= least + room) return { name, result: 'ok', detail };
  const limit = `Launches wait below ${formatSize(least)} (min_free_space).`;
  const result = free < least ? 'fail' : 'warn';
  return { name, result, detail: `${detail} ${limit}`, fix: `${advice}, or grow the disk.` };
}

export function checkDataFolder(settings: Settings): Check {
  const { data_dir } = settings;
  try {
    accessSync(nearestExisting(data_dir), constants.W_OK);
  } catch {
    const fix = "Run this as the server's user, or set OZ_RUNTIME_DATA_DIR to a folder of its own.";
    return { name: 'disk', result: 'fail', detail: `This user cannot write to ${data_dir}.`, fix };
  }
  return checkDisk(data_dir, settings, 'Lower retention or log_total_limit', GiB);
}
