import type { V1ConfigMap } from '@kubernetes/client-node';
import type { EngineLedger, Ledger } from '../engine.js';
import type { Names } from '../names.js';
import type { KubernetesClient } from './client.js';

/** Keeps the ledger in a ConfigMap. */
export class KubernetesLedger implements EngineLedger {
  constructor(
    private readonly client: KubernetesClient,
    private readonly names: Names,
  ) {}

  async read(): Promise<Ledger | undefined> {
    const data = (await this.client.find<V1ConfigMap>('configmaps', this.names.of('ledger')))?.data;
    return data && { launches: Number(data.launches), acceptedAt: Number(data.acceptedAt) };
  }

  write({ launches, acceptedAt }: Ledger): Promise<void> {
    const metadata = { name: this.names.of('ledger'), labels: this.names.labels('ledger') };
    const body = { metadata, data: { launches: `${launches}`, acceptedAt: `${acceptedAt}` } };
    return this.client.put('configmaps', body);
  }
}
