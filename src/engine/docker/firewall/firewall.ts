import pLimit from 'p-limit';
import type { Names } from '../../names.js';
import type { DockerClient } from '../client.js';
import type { ScratchContainers } from '../scratch.js';
import { FirewallHelper } from './helper.js';
import { runScript, type ScriptResult } from './script.js';
import { askService } from './service.js';

/** Runs docker/firewall.sh where the engine's bridges are: with the server's own rights, or else through the engine. */
export class Firewall {
  readonly helper: FirewallHelper;
  readonly #oneAtATime = pLimit(1);

  constructor(
    private readonly client: DockerClient,
    names: Names,
    scratch: ScratchContainers,
    /** The socket of Compose's firewall service. */
    private readonly service: string | undefined,
  ) {
    this.helper = new FirewallHelper(client, names, scratch);
  }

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

  /** Removes a bridge's rules. The helper container is used only if it has been used before. */
  async remove(device: string): Promise<void> {
    await this.#runDirectly(['remove', device]);
    if (await this.helper.hasImage()) await this.helper.run(['remove', device]);
  }

  async #runDirectly(args: string[]): Promise<ScriptResult> {
    const notRun = (error: string): ScriptResult => ({ words: [], error });
    if (this.service) return askService(this.service, args).catch(() => notRun('the firewall service does not answer'));
    const { local, label } = this.client.endpoint;
    return local ? runScript(args) : notRun(`the engine is at ${label}`);
  }
}
