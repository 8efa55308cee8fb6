import type { Prebuild } from '../../config/prebuilds.js';
import type { Check } from '../../engine/doctor.js';
import { LaunchError } from '../../engine/errors.js';
import { BuildLog } from '../../prebuilds/build-log.js';
import { BuildSteps } from '../../prebuilds/build-steps.js';
import type { Measures } from '../../prebuilds/store.js';
import { Variables } from '../../prebuilds/variables.js';
import { duration } from '../../text/duration.js';
import { formatSize } from '../../text/size.js';
import type { EngineTrial } from './trial.js';

const FIX = "Correct the prebuild's settings. `oz-runtime prebuilds NAME` has the whole log of the server's own build.";
/** Below this, a slow second set-up costs a run too little to be worth a warning. */
const NOTICEABLE_MS = 5000;

async function build(trial: EngineTrial, prebuild: Prebuild, suffix: string): Promise<Measures> {
  const { engine, facts, settings } = trial;
  const variables = Variables.own(prebuild, settings);
  const image = await trial.obtainImage(prebuild.image);
  // Set-up commands run a repository's code, so they get the firewall's rule as they would from the server.
  const blocker = await engine.launchBlocker?.();
  if (blocker) throw new Error(blocker);

  const sandbox = await trial.createSandbox(suffix, { image }, prebuild.image);
  const log = new BuildLog(variables.masker());
  const steps = new BuildSteps({ engine, facts, settings, sandbox, image, prebuild, variables, log });
  return steps
    .run(variables.environment())
    .catch((error: unknown) => Promise.reject(new Error(log.fail(error as Error))))
    .finally(() => engine.sandboxes.remove(sandbox));
}

function checkOf(name: string, { bytes, firstMs, repeatMs }: Measures): Check {
  const detail = `It wrote ${formatSize(bytes)}. A run sets up in ${duration(repeatMs)} in place of ${duration(firstMs)}.`;
  if (repeatMs < Math.max(firstMs / 2, NOTICEABLE_MS)) return { name, result: 'ok', detail };
  const fix = 'Use set-up commands that keep earlier work, such as npm install in place of npm ci.';
  return { name, result: 'warn', detail, fix };
}

/** Builds each prebuild in a sandbox of the trial, and keeps none. */
export async function checkPrebuilds(trial: EngineTrial): Promise<Check[]> {
  const checks: Check[] = [];
  for (const [index, prebuild] of trial.settings.prebuilds.entries()) {
    const name = `prebuild ${prebuild.name}`;
    if (process.stderr.isTTY) console.error(`Building ${prebuild.name}… (--no-prebuilds leaves this out)`);
    try {
      checks.push(checkOf(name, await build(trial, prebuild, `prebuild-${index}`)));
    } catch (error) {
      const fix = error instanceof LaunchError ? error.hint : FIX;
      checks.push({ name, result: 'fail', detail: (error as Error).message, fix });
    }
  }
  return checks;
}
