import type { EngineWorkspaces } from '../engine.js';
import { type Shape, WORKSPACE } from '../sandboxes.js';
import type { Mount } from './private-volumes.js';
import type { Volumes } from './volumes.js';

/** Workspaces that outlive their sandboxes, each a volume that is named after the sandbox that made it. */
export class DockerWorkspaces implements EngineWorkspaces {
  constructor(
    private readonly volumes: Volumes,
    private readonly prefix: string,
  ) {}

  /** The mounts that a shape's workspace needs: none unless the workspace is kept. */
  async mountsFor(sandbox: string, { keepsWorkspace, workspaceOf }: Shape): Promise<Mount[]> {
    if (!keepsWorkspace && !workspaceOf) return [];
    const volume = this.prefix + (workspaceOf ?? sandbox);
    if (!workspaceOf) await this.volumes.create(volume, 'workspace');
    // Docker copies the image's /workspace, and its owner, into any empty volume. Only a new workspace should get that.
    const NoCopy = workspaceOf !== undefined;
    return [{ Type: 'volume', Source: volume, Target: WORKSPACE, VolumeOptions: { NoCopy } }];
  }

  async list(): Promise<string[]> {
    return (await this.volumes.list(this.prefix)).map(({ Name }) => Name.slice(this.prefix.length));
  }

  async remove(sandbox: string): Promise<void> {
    await this.volumes.remove(this.prefix + sandbox);
  }
}
