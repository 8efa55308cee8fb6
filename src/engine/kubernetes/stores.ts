import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { INSTANCE_LABEL, ROLE_LABEL } from '../docker/names.js';
import type { Ledger } from '../engine.js';
import type { Shape } from '../sandboxes.js';
import { type KubernetesClient, tolerate } from './client.js';
import type { V1ConfigMap, V1PersistentVolumeClaim } from './objects.js';
import type { KubernetesSettings } from './settings.js';

/** Files that were asked for this recently may be for a pod that is not there yet. */
const RECENT_MS = 3_600_000;

export function selectorOf(instance: string, role?: string): string {
  return `${INSTANCE_LABEL}=${instance}${role ? `,${ROLE_LABEL}=${role}` : ''}`;
}

export function metadataOf(
  instance: string,
  role: string,
  name = `oz-${instance}-${role}`,
): { name: string; labels: Record<string, string> } {
  return { name, labels: { [INSTANCE_LABEL]: instance, [ROLE_LABEL]: role } };
}

/** What a runtime keeps in the namespace besides pods: workspaces in claims, and files and the ledger in ConfigMaps. */
export class Stores {
  readonly #askedAt = new Map<string, number>();
  readonly #inTurn = pLimit(1);

  constructor(
    private readonly client: KubernetesClient,
    private readonly instance: string,
    private readonly settings: KubernetesSettings,
  ) {}

  async makeWorkspace(name: string): Promise<void> {
    const { kubernetes_storage_class: storageClassName, kubernetes_workspace_size: size } = this.settings;
    const spec = { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage: `${size}` } } };
    const body = { metadata: metadataOf(this.instance, 'workspace', name), spec };
    await this.client.json('POST', 'persistentvolumeclaims', { body }).catch(tolerate(409));
  }

  async workspaces(): Promise<string[]> {
    const claims = await this.client.all<V1PersistentVolumeClaim>('persistentvolumeclaims', selectorOf(this.instance));
    return claims.flatMap(({ metadata }) => (metadata?.deletionTimestamp ? [] : (metadata?.name ?? [])));
  }

  removeWorkspace(name: string): Promise<void> {
    return this.client.delete('persistentvolumeclaims', name);
  }

  /** Gives the name of a ConfigMap with these files, which all pods that have the same ones share. */
  async keepFiles(files: Shape['files'] = []): Promise<string | undefined> {
    if (files.length === 0) return undefined;
    const data = Object.fromEntries(files.map(({ content }, index) => [index, content]));
    const name = `oz-${this.instance}-files-${createHash('sha256').update(JSON.stringify(data)).digest('hex').slice(0, 20)}`;
    const body = { metadata: metadataOf(this.instance, 'files', name), immutable: true, data };
    this.#askedAt.set(name, Date.now());
    await this.#inTurn(() => this.client.json('POST', 'configmaps', { body }).catch(tolerate(409)));
    return name;
  }

  async sweepFiles(used: ReadonlySet<string | undefined>): Promise<void> {
    for (const name of await this.#configMaps('files')) {
      await this.#inTurn(async () => {
        if (used.has(name) || Date.now() - (this.#askedAt.get(name) ?? 0) < RECENT_MS) return;
        this.#askedAt.delete(name);
        await this.client.delete('configmaps', name);
      });
    }
  }

  async readLedger(): Promise<Ledger | undefined> {
    const { name } = metadataOf(this.instance, 'ledger');
    const data = (await this.client.json<V1ConfigMap>('GET', `configmaps/${name}`).catch(tolerate(404)))?.data;
    return data && { launches: Number(data.launches), acceptedAt: Number(data.acceptedAt) };
  }

  writeLedger({ launches, acceptedAt }: Ledger): Promise<void> {
    const body = {
      metadata: metadataOf(this.instance, 'ledger'),
      data: { launches: `${launches}`, acceptedAt: `${acceptedAt}` },
    };
    return this.client.put('configmaps', body);
  }

  async purge(): Promise<void> {
    for (const name of await this.workspaces()) await this.removeWorkspace(name);
    for (const name of await this.#configMaps()) await this.client.delete('configmaps', name);
  }

  async #configMaps(role?: string): Promise<string[]> {
    const found = await this.client.all<V1ConfigMap>('configmaps', selectorOf(this.instance, role));
    return found.flatMap(({ metadata }) => metadata?.name ?? []);
  }
}
