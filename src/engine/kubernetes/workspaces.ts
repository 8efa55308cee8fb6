import type { Settings } from '../../config/settings.js';
import type { EngineWorkspaces } from '../engine.js';
import { tolerate } from '../http-error.js';
import type { Names } from '../names.js';
import type { KubernetesClient } from './client.js';

/** Each kept workspace is a PersistentVolumeClaim. */
export class KubernetesWorkspaces implements EngineWorkspaces {
  constructor(
    private readonly client: KubernetesClient,
    private readonly names: Names,
    private readonly settings: Settings,
  ) {}

  async create(name: string): Promise<void> {
    const { kubernetes_storage_class: storageClassName, kubernetes_workspace_size: size } = this.settings;
    const spec = { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage: `${size}` } } };
    const body = { metadata: { name, labels: this.names.labels('workspace') }, spec };
    await this.client.json('POST', 'persistentvolumeclaims', { body }).catch(tolerate(409));
  }

  list(): Promise<string[]> {
    return this.client.listNames('persistentvolumeclaims', this.names.selector());
  }

  remove(name: string): Promise<void> {
    return this.client.delete('persistentvolumeclaims', name);
  }
}
