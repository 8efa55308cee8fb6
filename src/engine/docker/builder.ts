import type { Logger } from 'pino';
import { LaunchError } from '../errors.js';
import type { Shape } from '../sandboxes.js';
import { type DockerClient, DockerError } from './client.js';
import { containerConfig, type DockerInfo, type DockerSettings, offlineFault, WORKSPACE } from './container-config.js';
import { addFiles } from './files.js';
import type { DockerIsolation } from './isolation.js';
import type { Names } from './names.js';
import type { RunsNetwork } from './network.js';
import type { OperatorVolumes } from './operator-volumes.js';
import { Ownership } from './ownership.js';
import { type Sidecars, volumeMount } from './sidecars.js';
import type { KeptWorkspaces } from './workspaces.js';

const HINTS = {
  sidecar_prep: "Check the sidecar's image and the engine's free space.",
  container_create: 'Check the settings that shape a sandbox: volumes, network, oci_runtime, memory and disk_quota.',
  container_start: "Check the engine's own log, the image's USER, and the volumes, network and oci_runtime settings.",
};

/** A rejection handler that names the step at which the engine refused. */
export function failedAt(reason: keyof typeof HINTS): (error: unknown) => never {
  return (error) => {
    throw error instanceof DockerError ? new LaunchError(reason, error.message, HINTS[reason]) : error;
  };
}

/** The steps from a shape to a started container. */
export class SandboxBuilder {
  readonly #ownership: Ownership;

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
    private readonly network: RunsNetwork,
    private readonly isolation: DockerIsolation,
    private readonly sidecars: Sidecars,
    private readonly workspaces: KeptWorkspaces,
    private readonly operatorVolumes: OperatorVolumes,
    private readonly settings: DockerSettings,
    private readonly log: Logger,
  ) {
    this.#ownership = new Ownership(client);
  }

  async build(
    name: string,
    shape: Shape,
    command: string[],
    { info, podman }: { info: DockerInfo; podman: boolean },
  ): Promise<void> {
    const [cause, fix] = (shape.offline && offlineFault(info, podman)) || [];
    if (cause) {
      const hint = `${fix}, or make the constraint soft with hard: false.`;
      throw new LaunchError('container_create', `deny_network cannot be enforced. ${cause}`, hint);
    }
    const network = shape.offline ? this.isolation.network : this.network;
    const writable = shape.sidecars.filter((sidecar) => sidecar.writable);
    const [kept, shared, binds] = await Promise.all([
      this.workspaces.mountsFor(name, shape).catch(failedAt('container_create')),
      this.#sharedVolumes(shape).catch(failedAt('sidecar_prep')),
      podman
        ? this.settings.volumes
        : this.operatorVolumes.bindsFor(shape.image.id).catch(failedAt('container_create')),
      network.ensure().catch(failedAt('container_create')),
    ]);
    // A workspace that the operator mounts is theirs, and keeps its owner.
    const ownWorkspace =
      shape.role === 'agent' && !this.settings.volumes.some((volume) => /^[^:]+:\/workspace\/?(:|$)/.test(volume));
    const mounts = [
      ...(ownWorkspace ? kept : []),
      ...shared.map(({ volume, path }) => volumeMount(volume, path, true)),
      // A volume with no name goes with its container.
      ...writable.map(({ path }) => ({
        Type: 'volume',
        Target: path,
        VolumeOptions: { NoCopy: true, Labels: this.names.labels('private') },
      })),
    ];
    const placement = { labels: this.names.labels(shape.role), network: network.name, mounts, binds };
    const body = containerConfig(shape, command, placement, this.settings, { info, podman });
    const { Warnings } = await this.client
      .json<{ Warnings: string[] | null }>('POST', '/containers/create', { query: { name }, body })
      .catch(failedAt('container_create'));
    if (Warnings?.length) this.log.warn({ sandbox: name, warnings: Warnings }, 'the engine warned about a sandbox');

    for (const { image, path } of writable)
      await this.sidecars.unpacker.unpack(image.id, name, path).catch(failedAt('sidecar_prep'));
    const fresh = ownWorkspace && !shape.workspaceOf ? [WORKSPACE] : [];
    const folders = {
      plain: shape.keepsWorkspace ? [] : fresh,
      volumes: [...(shape.keepsWorkspace ? fresh : []), ...writable.map(({ path }) => path)],
    };
    await this.#ownership.grant(name, shape.image, folders, podman).catch(failedAt('container_create'));
    await addFiles(this.client, name, shape.files).catch(failedAt('container_create'));

    const [intact] = await Promise.all([
      Promise.all(shared.map(({ id, volume }) => this.sidecars.isIntact(id, volume))),
      this.client.call('POST', `/containers/${name}/start`).catch(failedAt('container_start')),
    ]);
    if (intact.includes(false)) {
      throw new LaunchError('sidecar_prep', "A sidecar's volume was removed from under the runtime.", 'Run it again.');
    }
  }

  #sharedVolumes(shape: Shape): Promise<{ id: string; volume: string; path: string }[]> {
    const shared = shape.sidecars.filter((sidecar) => !sidecar.writable);
    return Promise.all(
      shared.map(async ({ image: { id }, path }) => ({ id, path, volume: await this.sidecars.volumeOf(id) })),
    );
  }
}
