import { createHash } from 'node:crypto';
import { steadyNow } from '../../async/timers.js';
import { KeyedLock } from '../../async/keyed-lock.js';
import { tolerate } from '../http-error.js';
import type { Names } from '../names.js';
import type { Shape } from '../sandboxes.js';
import type { KubernetesClient } from './client.js';

/** A ConfigMap that was asked for this recently may be for a pod that does not exist yet. */
const RECENT_MS = 3_600_000;

/** Keeps each shape's files in a ConfigMap, which all pods with the same files share. */
export class FileConfigMaps {
  readonly #askedAt = new Map<string, number>();
  readonly #lock = new KeyedLock<string>();

  constructor(
    private readonly client: KubernetesClient,
    private readonly names: Names,
  ) {}

  /** Resolves to the ConfigMap's name, or to undefined if there are no files. */
  async ensure(files: Shape['files'] = []): Promise<string | undefined> {
    if (files.length === 0) return undefined;
    const data = Object.fromEntries(files.map(({ content }, index) => [index, content]));
    const hash = createHash('sha256').update(JSON.stringify(data)).digest('hex');
    const name = this.names.of(`files-${hash.slice(0, 20)}`);
    const body = { metadata: { name, labels: this.names.labels('files') }, immutable: true, data };
    this.#askedAt.set(name, steadyNow());
    await this.#lock.run(name, () => this.client.json('POST', 'configmaps', { body }).catch(tolerate(409)));
    return name;
  }

  async sweep(used: ReadonlySet<string | undefined>): Promise<void> {
    for (const name of await this.client.listNames('configmaps', this.names.selector('files'))) {
      await this.#lock.run(name, async () => {
        if (used.has(name) || steadyNow() - (this.#askedAt.get(name) ?? 0) < RECENT_MS) return;
        this.#askedAt.delete(name);
        await this.client.delete('configmaps', name);
      });
    }
  }
}
