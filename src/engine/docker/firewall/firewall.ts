import pLimit from 'p-limit';
import type { Endpoint } from '../endpoint.js';
import type { FirewallHelper } from './helper.js';
import { askService, runScript, type ScriptResult } from './script.js';

/** Runs docker/firewall.sh where the engine's bridges are: with the server's own rights, or else through the engine. */
export class Firewall {
  readonly #oneAtATime = pLimit(1);

  constructor(
    private readonly endpoint: Endpoint,
    private readonly helper: FirewallHelper,
    /** The socket of Compose's firewall service. */
    private readonly service: string | undefined,
  ) {}

  run(args: string[]): Promise<ScriptResult> {
    return this.#oneAtATime(async () => {
      const direct = await this.#runDirectly(args);
      // A rootless engine has its bridges in a network namespace of its own.
      if (direct.words.length > 0 && !direct.words.includes('no-device')) return direct;
      const helped = await this.helper.run(args);
      if (helped.words.length > 0) return helped;
      const causes = [direct.error, `in a container on the engine: ${helped.error}`];
      return { words: direct.words, error: causes.filter(Boolean).join('; ') };
    });
  }

  /** Removes a bridge's rules. The engine is asked to help only if it has before. */
  async remove(device: string): Promise<void> {
    await this.#runDirectly(['remove', device]);
    if (await this.helper.hasImage()) await this.helper.run(['remove', device]);
  }

  async #runDirectly(args: string[]): Promise<ScriptResult> {
    const unheard = (error: string): ScriptResult => ({ words: [], error });
    const { endpoint, service } = this;
    if (service) return askService(service, args).catch(() => unheard('the firewall service does not answer'));
    return endpoint.local ? runScript(args) : unheard(`the engine is at ${endpoint.label}`);
  }
}
