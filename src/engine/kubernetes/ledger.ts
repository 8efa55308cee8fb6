import type { EngineLedger, Ledger } from '../engine.js';
import type { KubernetesClient } from './client.js';
import type { Metadata, V1ConfigMap } from './objects.js';

/** Keeps the ledger in a ConfigMap. */
export class KubernetesLedger implements EngineLedger {
  constructor(
    private readonly client: KubernetesClient,
    private readonly metadata: Metadata,
  ) {}

  async read(): Promise<Ledger | undefined> {
    const data = (await this.client.find<V1ConfigMap>('configmaps', this.metadata.name))?.data;
    return data && { launches: Number(data.launches), acceptedAt: Number(data.acceptedAt) };
  }

  write({ launches, acceptedAt }: Ledger): Promise<void> {
    const body = { metadata: this.metadata, data: { launches: `${launches}`, acceptedAt: `${acceptedAt}` } };
    return this.client.put('configmaps', body);
  }

  purge(): Promise<void> {
    return this.client.delete('configmaps', this.metadata.name);
  }
}
