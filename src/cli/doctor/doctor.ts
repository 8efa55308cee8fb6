import { loadSettings, type Settings } from '../../config/settings.js';
import { checkSettingContracts } from '../../contracts/setting-faults.js';
import type { Check, Trial } from '../../engine/doctor.js';
import type { UsedImage } from '../../runs/store/execution.js';
import { doctorFor, openEngine } from '../../server/engines.js';
import { peek, sideOptions, temporaryInstance } from '../beside-server.js';
import { EXIT } from '../exit.js';
import { oneLine, safeJson } from '../render/control-characters.js';
import { styled, table } from '../render/layout.js';
import { checkDataFolder, checkMachine, checkPlatform, checkServer, checkWarnings } from './checks.js';
import { checkFirewall } from './firewall.js';
import { checkPrebuilds } from './prebuilds.js';
import { EngineTrial } from './trial.js';

interface Options {
  image?: string;
  pull?: string;
  prebuilds?: boolean;
  json?: boolean;
}

const STYLES = { ok: 'green', warn: 'yellow', fail: 'red', skip: 'dim' } as const;
/** Warp's default task image, then others that a host often has. */
const COMMON_IMAGES = ['ubuntu:22.04', 'ubuntu:24.04', 'ubuntu', 'debian', 'busybox', 'alpine'];

/** The images to try a sandbox with. Those that the next run is likeliest to use come first. */
function likelyImages({ data_dir, warm_shapes }: Settings): string[] {
  const query = "SELECT images FROM executions WHERE outcome = 'completed' ORDER BY key DESC LIMIT 20";
  const recent = peek<[string | null]>(data_dir, query);
  const used = recent.flatMap(([images]) => (JSON.parse(images ?? '[]') as UsedImage[])[0]?.image ?? []);
  return [...new Set([...used, ...warm_shapes.map(({ image }) => image), ...COMMON_IMAGES])];
}

/** Runs `work`, and then removes all that the instance made, also after Ctrl-C. */
async function thenPurge({ engine, instance }: Trial, work: () => Promise<Check[]>): Promise<Check[]> {
  // An object that is being made when a signal comes cannot be removed yet, so the work is left to finish.
  const defer = (): void =>
    console.error('Ending the trial first, so that nothing is left behind. Once more stops at once.');
  process.once('SIGINT', defer).once('SIGTERM', defer);
  const checks = await work();
  await engine.purge().catch((error: unknown) => {
    const fix = `Remove whatever has oz-${instance} in its name from the engine.`;
    checks.push({ name: 'clean-up', result: 'warn', detail: (error as Error).message, fix });
  });
  return checks;
}

async function checkEngine(settings: Settings, { image, pull, prebuilds }: Options): Promise<Check[]> {
  const name = 'engine';
  const instance = temporaryInstance();
  const engineDoctor = await doctorFor(settings);
  let trial: EngineTrial;
  try {
    const engine = await openEngine(sideOptions(instance, engineDoctor.trialSettings?.(settings) ?? settings));
    trial = new EngineTrial(instance, engine, await engine.connect(), settings);
  } catch (error) {
    return [{ name, result: 'fail', detail: (error as Error).message, fix: engineDoctor.connectFix }];
  }

  const { facts } = trial;
  const reached: Check = { name, result: 'ok', detail: facts.description };
  const { checkCluster } = engineDoctor;
  const thenPrebuilds = async (checks: Check[]): Promise<Check[]> =>
    prebuilds ? [...checks, ...(await checkPrebuilds(trial))] : checks;
  if (checkCluster) {
    const cluster = await thenPurge(trial, async () => thenPrebuilds(await checkCluster(trial, pull ?? image)));
    return [reached, checkPlatform(facts), ...checkWarnings(facts), ...cluster];
  }
  const machine = checkMachine(trial);
  if (pull !== undefined && process.stderr.isTTY) console.error(`Pulling ${oneLine(pull)}…`);
  const pulled = pull === undefined ? [] : [await trial.checkPull(pull)];
  const given = pulled[0]?.result === 'ok' ? pull : image;
  const sandbox = await thenPurge(trial, async () =>
    thenPrebuilds([await trial.checkSandbox(given, likelyImages(settings))]),
  );
  return [reached, ...machine, ...pulled, ...sandbox];
}

async function examine(options: Options): Promise<Check[]> {
  const name = 'settings';
  const file = process.env.OZ_RUNTIME_CONFIG?.trim();
  let settings: Settings;
  try {
    settings = loadSettings(process.env);
    checkSettingContracts(settings);
  } catch (error) {
    const fix = "Correct that, or run this with the server's environment. The other checks need the settings.";
    return [{ name, result: 'fail', detail: (error as Error).message, fix }];
  }
  const [server, firewall, engine] = await Promise.all([
    checkServer(settings),
    checkFirewall(settings),
    checkEngine(settings, options),
  ]);
  const read: Check = { name, result: 'ok', detail: `From ${file ? `${file} and ` : ''}the environment.` };
  return [read, ...server, checkDataFolder(settings), ...engine, firewall];
}

export async function doctor(options: Options): Promise<void> {
  const checks = await examine(options);
  const count = (wanted: Check['result']): number => checks.filter(({ result }) => result === wanted).length;
  if (count('fail') > 0) process.exitCode = EXIT.failed;
  if (options.json) return console.log(safeJson({ ok: count('fail') === 0, checks }));

  const rows = checks.flatMap(({ name, result, detail, fix }) => [
    [styled(STYLES[result], result), name, oneLine(detail)],
    ...(fix && result !== 'ok' ? [['', styled('dim', '  fix:'), oneLine(fix)]] : []),
  ]);
  console.log(table(rows, 'wrap'));
  console.log(
    `\n${count('ok')} ok, ${count('warn')} with a warning, ${count('fail')} failed, ${count('skip')} skipped.`,
  );
}
