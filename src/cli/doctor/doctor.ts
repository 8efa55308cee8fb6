import { randomBytes } from 'node:crypto';
import { loadSettings, type Settings } from '../../config/settings.js';
import type { Engine, EngineFacts } from '../../engine/engine.js';
import { openSideEngine } from '../beside-server.js';
import { EXIT } from '../exit.js';
import { styled, table } from '../render/screen.js';
import { oneLine, safeJson } from '../render/text.js';
import { type Check, checkDataFolder, checkFacts, checkFirewall, checkServer } from './checks.js';
import { checkCluster, impatient } from './cluster.js';
import { checkPull, checkSandbox } from './trial.js';

interface Options {
  image?: string;
  pull?: string;
  json?: boolean;
}

const STYLES = { ok: 'green', warn: 'yellow', fail: 'red', skip: 'dim' } as const;
const ENGINE_FIXES: Record<string, string> = {
  docker: 'Start Docker, and check DOCKER_HOST and that this user may open its socket (the docker group).',
  kubernetes: 'Check KUBECONFIG and kubernetes_pod_template, and that `kubectl version` reaches the cluster.',
  host: 'Set OZ_BIN to the Oz CLI, or put `oz` on the PATH.',
};

/** Runs `work`, and then removes all that the instance made, also after Ctrl-C. */
async function thenPurge(engine: Engine, instance: string, work: () => Promise<Check[]>): Promise<Check[]> {
  // What is being made when a signal comes cannot be removed until it is there, so the work is left to end.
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

async function checkEngine(settings: Settings, { image, pull }: Options): Promise<Check[]> {
  const name = 'engine';
  const instance = `dr${randomBytes(4).toString('hex')}`;
  let engine: Engine, facts: EngineFacts;
  try {
    engine = openSideEngine(instance, settings.engine === 'kubernetes' ? impatient(settings) : settings);
    facts = await engine.connect();
  } catch (error) {
    return [{ name, result: 'fail', detail: (error as Error).message, fix: ENGINE_FIXES[settings.engine] }];
  }

  const trial = { instance, engine, facts, settings };
  const reached: Check = { name, result: 'ok', detail: facts.description };
  if (settings.engine === 'kubernetes')
    return [reached, ...(await thenPurge(engine, instance, () => checkCluster(trial, pull ?? image)))];
  const checks = [reached, ...checkFacts(facts, settings)];
  if (pull !== undefined && process.stderr.isTTY) console.error(`Pulling ${oneLine(pull)}…`);
  const pulled = pull === undefined ? [] : [await checkPull(trial, pull)];
  const tried = pulled[0]?.result === 'ok' ? pull : image;
  return [...checks, ...pulled, ...(await thenPurge(engine, instance, async () => [await checkSandbox(trial, tried)]))];
}

async function examine(options: Options): Promise<Check[]> {
  const name = 'settings';
  const file = process.env.OZ_RUNTIME_CONFIG?.trim();
  let settings: Settings;
  try {
    settings = loadSettings(process.env);
  } catch (error) {
    const fix = "Correct that, or run this with the server's environment. The other checks need the settings.";
    return [{ name, result: 'fail', detail: (error as Error).message, fix }];
  }
  const [server, firewall, engine] = await Promise.all([
    checkServer(),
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
