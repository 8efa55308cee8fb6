import type { EngineLedger, Ledger } from '../engine.js';
import type { Volumes } from './volumes.js';

/** Keeps the ledger in the name of an empty volume, which is the cheapest durable object that Docker has. */
export class DockerLedger implements EngineLedger {
  constructor(
    private readonly volumes: Volumes,
    private readonly prefix: string,
  ) {}

  async read(): Promise<Ledger | undefined> {
    const entries = (await this.volumes.list(this.prefix)).map(({ Name }) => {
      const [launches = 0, acceptedAt = 0] = Name.slice(this.prefix.length).split('-').map(Number);
      return { launches, acceptedAt };
    });
    return entries.sort((a, b) => b.launches - a.launches)[0];
  }

  async write({ launches, acceptedAt }: Ledger): Promise<void> {
    const name = `${this.prefix}${launches}-${acceptedAt}`;
    const before = (await this.volumes.list(this.prefix)).map(({ Name }) => Name);
    if (!before.includes(name)) await this.volumes.create(name, 'ledger');
    for (const older of before) if (older !== name) await this.volumes.remove(older);
  }
}
