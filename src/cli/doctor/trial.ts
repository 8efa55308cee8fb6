import { within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import { type Check, failedCheck, type Trial, type TrialShape } from '../../engine/doctor.js';
import type { Engine, EngineFacts } from '../../engine/engine.js';
import type { Image } from '../../engine/images.js';
import { readOutput } from '../../engine/sandboxes.js';
import { parseReference, type Reference } from '../../image-names/reference.js';
import { mapImage } from '../../image-names/rules.js';
import { launchScript, shellCommand } from '../../runs/sandboxes/script.js';
import { limitsFor } from '../../runs/sandboxes/shapes.js';
import { duration } from '../../text/duration.js';

const TRIAL_MS = 60_000;

export class EngineTrial implements Trial {
  readonly script = shellCommand('trial.sh');

  constructor(
    readonly instance: string,
    readonly engine: Engine,
    readonly facts: EngineFacts,
    readonly settings: Settings,
  ) {}

  get defaultMemory(): number {
    return limitsFor({ image: '', sidecars: [] }, { ...this.settings, sizes: [] }, this.facts.memory).memory;
  }

  async findImage(name: string): Promise<Image | undefined> {
    const reference = parseReference(mapImage(name, this.settings.image_mappings));
    return reference && this.engine.images.find(reference.canonical);
  }

  /** Finds an image on the engine, or else pulls it. */
  async obtainImage(name: string): Promise<Image> {
    const reference = parseReference(mapImage(name, this.settings.image_mappings));
    if (reference && this.settings.pull_policy !== 'never' && !(await this.findImage(name)))
      await this.#pull(reference);
    const image = await this.findImage(name);
    if (!image) throw new Error(`${name} is not on the engine.`);
    return image;
  }

  /** Makes an empty sandbox, and resolves to its name. `imageName` selects the limits, as a dispatch's image does. */
  async createSandbox(suffix: string, shape: TrialShape, imageName: string): Promise<string> {
    const { sandboxes } = this.engine;
    const sandbox = `oz-${this.instance}-agent-${suffix}`;
    const limits = limitsFor({ image: imageName, sidecars: [] }, this.settings, this.facts.memory);
    await sandboxes.create(sandbox, { role: 'agent', sidecars: [], ...limits, ...shape }, shellCommand('wait.sh'));
    return sandbox;
  }

  async run(suffix: string, shape: TrialShape, command: string[], imageName = ''): Promise<string> {
    const { sandboxes } = this.engine;
    const sandbox = await this.createSandbox(suffix, shape, imageName);
    const channel = await sandboxes.attach(sandbox);
    channel.input.write(launchScript('trial', new Map(), command).text);
    // The log, unlike the channel, also has what a sandbox printed if it died before it could be attached to.
    const output = readOutput(sandboxes.logs(sandbox, { follow: true }));
    return (await within(TRIAL_MS, output).finally(() => channel.close())) ?? 'It did not end within a minute.';
  }

  async checkPull(requested: string): Promise<Check> {
    const name = 'pull';
    if (this.facts.cli) return { name, result: 'skip', detail: 'This engine uses no images.' };
    const image = mapImage(requested, this.settings.image_mappings);
    const reference = parseReference(image);
    if (!reference)
      return { name, result: 'fail', detail: `${image} is not an image name.`, fix: 'Write it like ubuntu:22.04.' };
    const started = Date.now();
    try {
      await this.#pull(reference);
      return { name, result: 'ok', detail: `Pulled ${image} in ${duration(Date.now() - started)}.` };
    } catch (error) {
      return failedCheck(name, error);
    }
  }

  async checkSandbox(given: string | undefined, fallbacks: string[]): Promise<Check> {
    const name = 'sandbox';
    try {
      for (const imageName of given ? [given] : fallbacks) {
        const image = await this.findImage(imageName);
        if (image) return await this.#checkScript(imageName, image, { needsGlibc: Boolean(given) && !this.facts.cli });
      }
    } catch (error) {
      return failedCheck(name, error);
    }
    const fix = `Run: oz-runtime doctor --pull ${given ?? 'ubuntu:22.04, or name a cached image with --image'}`;
    if (given) return { name, result: 'fail', detail: `${given} is not on the engine.`, fix };
    const detail = 'Not tried: there is no image to try. The engine has none from recent runs, nor ubuntu:22.04.';
    return { name, result: 'skip', detail, fix };
  }

  async #pull(reference: Reference): Promise<void> {
    await this.engine.images.pull?.(reference, () => undefined, AbortSignal.timeout(this.settings.pull_timeout));
  }

  async #checkScript(imageName: string, image: Image, { needsGlibc }: { needsGlibc: boolean }): Promise<Check> {
    const name = 'sandbox';
    const started = Date.now();
    const output = await this.run('trial', { image }, this.script, imageName);
    const lines = output.split('\n');
    if (!lines.includes('finished')) {
      const detail = `A sandbox of ${imageName} did not run its script. ${output.slice(-300)}`;
      return { name, result: 'fail', detail, fix: `Use an image for ${this.facts.platform} that has /bin/sh.` };
    }
    if (!lines.includes('writable')) {
      const detail = `The user of ${imageName} cannot write to its workspace.`;
      return { name, result: 'fail', detail, fix: 'Check the volume that is mounted on /workspace.' };
    }
    const detail = `Ran a script in ${this.facts.cli ? 'a sandbox' : imageName} in ${duration(Date.now() - started)}.`;
    if (!needsGlibc || lines.includes('glibc')) return { name, result: 'ok', detail };
    const fix = 'Base task images on Debian or Ubuntu, not Alpine.';
    return { name, result: 'warn', detail: `${detail} It has no glibc, which Warp's agent needs.`, fix };
  }
}
