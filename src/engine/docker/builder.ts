import type { Logger } from 'pino';
import type { Settings } from '../../config/settings.js';
import { parseVolume } from '../../config/volumes.js';
import type { Cached } from '../cached.js';
import { LaunchError } from '../errors.js';
import type { Names } from '../names.js';
import { type Shape, WORKSPACE } from '../sandboxes.js';
import { type DockerClient, failedAt } from './client.js';
import { containerConfig } from './container-config.js';
import type { Daemon } from './daemon.js';
import { addFiles } from './files.js';
import type { RunsNetwork } from './network.js';
import { assertCanIsolate, type OfflineNetwork } from './offline-network.js';
import type { OperatorVolumes } from './operator-volumes.js';
import type { Ownership } from './ownership.js';
import { privateMounts } from './private-volumes.js';
import { UNPACK_DEADLINE_MS } from './scratch.js';
import { type Sidecars, volumeMount } from './sidecars.js';
import type { Unpacker } from './unpacker.js';
import type { DockerWorkspaces } from './workspaces.js';

interface Dependencies {
  client: DockerClient;
  names: Names;
  daemon: Cached<Daemon>;
  runsNetwork: RunsNetwork;
  offlineNetwork: OfflineNetwork;
  sidecars: Sidecars;
  unpacker: Unpacker;
  workspaces: DockerWorkspaces;
  operatorVolumes: OperatorVolumes;
  ownership: Ownership;
  settings: Settings;
  log: Logger;
}

/** Turns a shape into a started container. */
export class SandboxBuilder {
  constructor(private readonly deps: Dependencies) {}

  async build(name: string, shape: Shape, command: string[]): Promise<void> {
    const { client, names, sidecars, unpacker, workspaces, operatorVolumes, ownership, settings, log } = this.deps;
    const daemon = await this.deps.daemon.get();
    if (shape.offline) assertCanIsolate(daemon);
    const network = shape.offline ? this.deps.offlineNetwork : this.deps.runsNetwork;
    const writable = shape.sidecars.filter((sidecar) => sidecar.writable);
    const [kept, shared, binds] = await Promise.all([
      workspaces.mountsFor(name, shape).catch(failedAt('container_create')),
      this.#sharedVolumes(shape).catch(failedAt('sidecar_prep')),
      daemon.podman ? settings.volumes : operatorVolumes.bindsFor(shape.image.id).catch(failedAt('container_create')),
      network.ensure().catch(failedAt('container_create')),
    ]);
    // A workspace that the operator mounts is theirs, and keeps its owner.
    const isMounted = settings.volumes.some((volume) => parseVolume(volume).target.replace(/\/$/, '') === WORKSPACE);
    const ownWorkspace = shape.role === 'agent' && !isMounted;
    const mounts = [
      ...(ownWorkspace ? kept : []),
      ...shared.map(({ volume, path }) => volumeMount(volume, path, true)),
    ];
    const taken = [...mounts.map(({ Target }) => Target), ...binds.map((bind) => parseVolume(bind).target)];
    const empty = writable.map(({ path }) => path);
    const isCopied = shape.copiedWorkspace !== undefined;
    const declared = [...(shape.image.volumes ?? []), ...(isCopied ? [WORKSPACE] : [])];
    mounts.push(...privateMounts(names, name, { empty, declared, taken }));
    const placement = { labels: names.labels(shape.role), network: network.name, mounts, binds };
    const body = containerConfig(shape, command, placement, settings, daemon);
    // The engine copies the image's files into a new volume before it answers.
    const deadline = isCopied ? UNPACK_DEADLINE_MS : undefined;
    const { Warnings } = await client
      .json<{ Warnings: string[] | null }>('POST', '/containers/create', { query: { name }, body, deadline })
      .catch(failedAt('container_create'));
    if (Warnings?.length) log.warn({ sandbox: name, warnings: Warnings }, 'the engine warned about a sandbox');

    for (const { image, path } of writable) await unpacker.unpack(image.id, name, path).catch(failedAt('sidecar_prep'));
    const fresh = ownWorkspace && !shape.workspaceOf ? [WORKSPACE] : [];
    const folders = {
      plain: shape.keepsWorkspace ? [] : fresh,
      volumes: [...(shape.keepsWorkspace ? fresh : []), ...empty],
    };
    await ownership.grant(name, shape.image, folders, daemon.podman).catch(failedAt('container_create'));
    await addFiles(client, name, shape.files).catch(failedAt('container_create'));

    const [intact] = await Promise.all([
      Promise.all(shared.map(({ id, volume }) => sidecars.isIntact(id, volume))),
      client.call('POST', `/containers/${name}/start`).catch(failedAt('container_start')),
    ]);
    if (intact.includes(false)) {
      throw new LaunchError('sidecar_prep', "A sidecar's volume was removed from under the runtime.", 'Run it again.');
    }
  }

  #sharedVolumes(shape: Shape): Promise<{ id: string; volume: string; path: string }[]> {
    const shared = shape.sidecars.filter((sidecar) => !sidecar.writable);
    return Promise.all(
      shared.map(async ({ image: { id }, path }) => ({ id, path, volume: await this.deps.sidecars.volumeOf(id) })),
    );
  }
}
