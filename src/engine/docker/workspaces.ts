import type { Shape } from '../sandboxes.js';
import { WORKSPACE } from './container-config.js';
import type { Names } from './names.js';
import type { Volumes } from './volumes.js';

/** Workspaces that outlive their sandboxes, each a volume that is named after the sandbox that made it. */
export class KeptWorkspaces {
  readonly #prefix: string;

  constructor(
    private readonly volumes: Volumes,
    names: Names,
  ) {
    this.#prefix = names.of('workspace-');
  }

  /** The mounts that a shape's workspace needs: none if it lives and dies with its container. */
  async mountsFor(sandbox: string, { keepsWorkspace, workspaceOf }: Shape): Promise<object[]> {
    if (!keepsWorkspace && !workspaceOf) return [];
    const volume = this.#prefix + (workspaceOf ?? sandbox);
    if (!workspaceOf) await this.volumes.create(volume, 'workspace');
    // A new one starts with the image's own /workspace. An old one that is empty would get that, and root, again.
    return [
      { Type: 'volume', Source: volume, Target: WORKSPACE, VolumeOptions: { NoCopy: workspaceOf !== undefined } },
    ];
  }

  async list(): Promise<string[]> {
    return (await this.volumes.list(this.#prefix)).map(({ Name }) => Name.slice(this.#prefix.length));
  }

  async remove(sandbox: string): Promise<void> {
    await this.volumes.remove(this.#prefix + sandbox);
  }
}
