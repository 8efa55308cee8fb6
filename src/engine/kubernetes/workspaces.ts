import type { Settings } from '../../config/settings.js';
import type { EngineWorkspaces } from '../engine.js';
import { tolerate } from '../http-error.js';
import type { KubernetesClient } from './client.js';
import { metadataOf, selectorOf, type V1PersistentVolumeClaim } from './objects.js';

/** Each kept workspace is a PersistentVolumeClaim. */
export class KubernetesWorkspaces implements EngineWorkspaces {
  constructor(
    private readonly client: KubernetesClient,
    private readonly instance: string,
    private readonly settings: Settings,
  ) {}

  async create(name: string): Promise<void> {
    const { kubernetes_storage_class: storageClassName, kubernetes_workspace_size: size } = this.settings;
    const spec = { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage: `${size}` } } };
    const body = { metadata: metadataOf(this.instance, 'workspace', name), spec };
    await this.client.json('POST', 'persistentvolumeclaims', { body }).catch(tolerate(409));
  }

  async list(): Promise<string[]> {
    const claims = await this.client.all<V1PersistentVolumeClaim>('persistentvolumeclaims', selectorOf(this.instance));
    return claims.flatMap(({ metadata }) => (metadata?.deletionTimestamp ? [] : (metadata?.name ?? [])));
  }

  remove(name: string): Promise<void> {
    return this.client.delete('persistentvolumeclaims', name);
  }

  async purge(): Promise<void> {
    for (const name of await this.list()) await this.remove(name);
  }
}
