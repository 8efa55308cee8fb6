import type { Settings } from '../config/settings.js';
import type { Engine, EngineOptions } from './engine.js';
import { LaunchError } from './errors.js';
import type { Image } from './images.js';
import type { Shape } from './sandboxes.js';

/** One line of the output of `oz-runtime doctor`. */
export interface Check {
  name: string;
  /** `skip` means that the check could not be tried. */
  result: 'ok' | 'warn' | 'fail' | 'skip';
  detail: string;
  fix?: string;
}

export interface FirewallState {
  state: 'present' | 'missing' | 'unknown' | 'off';
  detail: string;
  fix?: string;
}

export type TrialShape = Partial<Shape> & Pick<Shape, 'image'>;

/** A temporary instance on a connected engine, in which `doctor` runs sandboxes. */
export interface Trial {
  readonly instance: string;
  readonly engine: Engine;
  readonly settings: Settings;
  /** The memory limit of a run that asks for none. */
  readonly defaultMemory: number;
  /** The command that runs docker/trial.sh. */
  readonly script: string[];
  /** Resolves to undefined if the engine does not have the image. */
  findImage(name: string): Promise<Image | undefined>;
  /** Launches a command as a real run would, in a sandbox whose name ends with `suffix`, and resolves to its output. */
  run(suffix: string, shape: TrialShape, command: string[]): Promise<string>;
  checkPull(image: string): Promise<Check>;
  /** Runs the script in the `given` image, or else in the first of `fallbacks` that the engine has. */
  checkSandbox(given: string | undefined, fallbacks: string[]): Promise<Check>;
}

/** The parts of `oz-runtime doctor` that differ between engines. */
export interface EngineDoctor {
  /** What to do if `connect` fails. */
  connectFix: string;
  trialSettings?(settings: Settings): Settings;
  /** Replaces the checks that assume a single machine. `image` is the one that the user named. */
  checkCluster?: (trial: Trial, image: string | undefined) => Promise<Check[]>;
  /** Reads the server's rule for `blocked_ranges`, through a temporary instance with these options. */
  readFirewall?(serverInstance: string | undefined, options: EngineOptions): Promise<FirewallState>;
}

export function failedCheck(name: string, error: unknown): Check {
  const fix = error instanceof LaunchError ? error.hint : "Check the engine's own log.";
  return { name, result: 'fail', detail: (error as Error).message, fix };
}
