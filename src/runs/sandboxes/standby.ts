import type { Engine } from '../../engine/engine.js';
import type { Channel, Shape } from '../../engine/sandboxes.js';
import type { Sandboxes } from './sandboxes.js';

/** An empty sandbox with its input attached. If this process dies, that input ends and the sandbox exits. */
export class Standby {
  /** The first thing that the sandbox prints, or undefined if the connection ends first. */
  readonly firstOutput: Promise<string | undefined>;

  private constructor(
    readonly name: string,
    private readonly channel: Channel,
  ) {
    this.firstOutput = new Promise((resolve) => {
      channel.output.once('data', (bytes: Buffer) => resolve(bytes.toString())).once('end', () => resolve(undefined));
    });
  }

  static async make(engine: Engine, sandboxes: Sandboxes, shape: Shape, signal?: AbortSignal): Promise<Standby> {
    const name = await sandboxes.make(shape, signal);
    try {
      return new Standby(name, await engine.sandboxes.attach(name));
    } catch (error) {
      void sandboxes.discard(name);
      throw error;
    }
  }

  sendScript(script: string): void {
    this.channel.input.write(script);
  }

  detach(): void {
    this.channel.close();
  }
}
