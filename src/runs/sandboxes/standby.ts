import type { Channel } from '../../engine/sandboxes.js';

/** An empty sandbox with its input attached. If this process dies, that input ends and the sandbox exits. */
export class Standby {
  /** The first thing that the sandbox prints, or undefined if the connection ends first. */
  readonly firstOutput: Promise<string | undefined>;

  constructor(
    readonly name: string,
    private readonly channel: Channel,
  ) {
    this.firstOutput = new Promise((resolve) => {
      channel.output.once('data', (bytes: Buffer) => resolve(bytes.toString())).once('end', () => resolve(undefined));
    });
  }

  sendScript(script: string): void {
    this.channel.input.write(script);
  }

  detach(): void {
    this.channel.close();
  }
}
