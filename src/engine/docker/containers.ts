import type { ContainerInfo, ContainerInspectInfo } from 'dockerode';
import pRetry from 'p-retry';
import { tolerate } from '../http-error.js';
import { type Names, type Role, ROLE_LABEL } from '../names.js';
import { type DockerClient, DockerError } from './client.js';
import { containerOf } from './private-volumes.js';

/** Lists one runtime's containers. It checks names too, since an image committed from a sandbox has its labels. */
export async function listContainers(
  client: DockerClient,
  names: Names,
  role?: Role,
): Promise<{ name: string; role: string | undefined; running: boolean }[]> {
  const query = { all: true, filters: { label: names.selector(role) } };
  const containers = await client.json<ContainerInfo[]>('GET', '/containers/json', { query });
  return containers.flatMap(({ Names: all, Labels, State }) => {
    const name = all.find((one) => one.startsWith(`/${names.of('')}`))?.slice(1);
    return name ? [{ name, role: Labels[ROLE_LABEL], running: State === 'running' || State === 'paused' }] : [];
  });
}

/** Removes a container with its private volumes. The sweep finds the volumes of a removal that is cut short. */
export async function removeContainer(client: DockerClient, name: string): Promise<void> {
  // A container that the engine cannot describe must still be removable.
  const found = await client.json<ContainerInspectInfo>('GET', `/containers/${name}/json`).catch(tolerate(404, 500));
  const remove = async (): Promise<void> => {
    await client.call('DELETE', `/containers/${name}`, { query: { force: true, v: true } }).catch(tolerate(404));
  };
  // A conflict means that another removal is under way. An engine restart could interrupt it, so this retries.
  const shouldRetry = ({ error }: { error: Error }): boolean => error instanceof DockerError && error.status === 409;
  await pRetry(remove, { shouldRetry, retries: 20, minTimeout: 50, maxTimeout: 1000 });
  for (const { Name: volume = '' } of found?.Mounts ?? []) {
    if (containerOf(volume) === name) await client.delete(`/volumes/${volume}`);
  }
}
