import { within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { Engine, EngineFacts } from '../../engine/engine.js';
import { LaunchError } from '../../engine/errors.js';
import type { Image } from '../../engine/images.js';
import type { Shape } from '../../engine/sandboxes.js';
import { parseReference } from '../../image-names/reference.js';
import { mapImage } from '../../image-names/rules.js';
import { launchScript, shellCommand } from '../../runs/sandboxes/script.js';
import { limitsFor } from '../../runs/sandboxes/shapes.js';
import type { UsedImage } from '../../runs/store/execution.js';
import { peek } from '../beside-server.js';
import { duration } from '../render/format.js';
import type { Check } from './checks.js';

export interface Trial {
  instance: string;
  engine: Engine;
  facts: EngineFacts;
  settings: Settings;
}

/** Warp's default task image, then others that a host often has. */
const COMMON_IMAGES = ['ubuntu:22.04', 'ubuntu:24.04', 'ubuntu', 'debian', 'busybox', 'alpine'];
const TRIAL_MS = 60_000;

export function failure(name: string, error: unknown): Check {
  const fix = error instanceof LaunchError ? error.hint : "Check the engine's own log.";
  return { name, result: 'fail', detail: (error as Error).message, fix };
}

export async function checkPull({ engine, facts, settings }: Trial, requested: string): Promise<Check> {
  const name = 'pull';
  if (facts.cli) return { name, result: 'skip', detail: 'This engine uses no images.' };
  const image = mapImage(requested, settings.image_mappings);
  const reference = parseReference(image);
  if (!reference)
    return { name, result: 'fail', detail: `${image} is not an image name.`, fix: 'Write it like ubuntu:22.04.' };
  const started = Date.now();
  try {
    await engine.images.pull?.(reference, () => undefined, AbortSignal.timeout(settings.pull_timeout));
    return { name, result: 'ok', detail: `Pulled ${image} in ${duration(Date.now() - started)}.` };
  } catch (error) {
    return failure(name, error);
  }
}

/** The images that the next run is likeliest to use come first. */
function candidates({ data_dir, warm_shapes }: Settings): string[] {
  const recent = peek<[string | null]>(
    data_dir,
    "SELECT images FROM executions WHERE outcome = 'completed' ORDER BY key DESC LIMIT 20",
  );
  const used = recent.flatMap(([images]) => (JSON.parse(images ?? '[]') as UsedImage[])[0]?.image ?? []);
  return [...new Set([...used, ...warm_shapes.map(({ image }) => image), ...COMMON_IMAGES])];
}

export async function firstCached({ engine, settings }: Trial, names: string[]): Promise<[string, Image] | undefined> {
  for (const name of names) {
    const reference = parseReference(mapImage(name, settings.image_mappings));
    const image = reference && (await engine.images.find(reference.canonical));
    if (image) return [name, image];
  }
  return undefined;
}

/** How a trial differs from the plain one. */
interface Variant {
  suffix?: string;
  shape?: Partial<Shape>;
  command?: string[];
}

/** Takes the way of a real launch, with the same settings, and gives what the sandbox printed. */
export async function runTrial(
  { instance, engine, facts, settings }: Trial,
  name: string,
  image: Image,
  { suffix = 'trial', shape, command = shellCommand('trial.sh') }: Variant = {},
): Promise<string> {
  const sandbox = `oz-${instance}-agent-${suffix}`;
  const limits = limitsFor({ image: name, sidecars: [] }, settings, facts.memory);
  await engine.sandboxes.create(
    sandbox,
    { role: 'agent', image, sidecars: [], ...limits, ...shape },
    shellCommand('wait.sh'),
  );
  const channel = await engine.sandboxes.attach(sandbox);
  // The log, unlike the channel, also has what a sandbox printed if it died before it could be attached to.
  const untilExit = async (): Promise<string> => {
    let output = '';
    for await (const { parts } of engine.sandboxes.logs(sandbox, { follow: true }))
      output += parts.map(({ bytes }) => String(bytes)).join('');
    return output;
  };
  channel.input.write(launchScript('trial', new Map(), command).text);
  return (await within(TRIAL_MS, untilExit()).finally(() => channel.close())) ?? 'It did not end within a minute.';
}

export async function checkSandbox(trial: Trial, given: string | undefined, others?: string[]): Promise<Check> {
  const name = 'sandbox';
  try {
    const [image, found] = (await firstCached(trial, given ? [given] : (others ?? candidates(trial.settings)))) ?? [];
    if (!image || !found) {
      const fix = `Run: oz-runtime doctor --pull ${given ?? 'ubuntu:22.04, or name a cached image with --image'}`;
      if (given) return { name, result: 'fail', detail: `${given} is not on the engine.`, fix };
      return {
        name,
        result: 'skip',
        detail: 'Not tried: there is no image to try. The engine has none from recent runs, nor ubuntu:22.04.',
        fix,
      };
    }

    const started = Date.now();
    const output = await runTrial(trial, image, found);
    const has = (word: string): boolean => output.split('\n').includes(word);
    if (!has('finished')) {
      const detail = `A sandbox of ${image} did not run its script. ${output.slice(-300)}`;
      return { name, result: 'fail', detail, fix: `Use an image for ${trial.facts.platform} that has /bin/sh.` };
    }
    if (!has('writable')) {
      return {
        name,
        result: 'fail',
        detail: `The user of ${image} cannot write to its workspace.`,
        fix: 'Check the volume that is mounted on /workspace.',
      };
    }
    const detail = `Ran a script in ${trial.facts.cli ? 'a sandbox' : image} in ${duration(Date.now() - started)}.`;
    if (has('glibc') || !given || trial.facts.cli) return { name, result: 'ok', detail };
    return {
      name,
      result: 'warn',
      detail: `${detail} It has no glibc, which Warp's agent needs.`,
      fix: 'Base task images on Debian or Ubuntu, not Alpine.',
    };
  } catch (error) {
    return failure(name, error);
  }
}
