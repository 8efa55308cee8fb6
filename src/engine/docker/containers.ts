import type { ContainerInfo } from 'dockerode';
import type { DockerClient } from './client.js';
import { ROLE_LABEL } from './names.js';
import type { Names, Role } from './names.js';

/** One runtime's containers. Labels alone do not say so: an image committed from a sandbox hands them on. */
export async function listContainers(
  client: DockerClient,
  names: Names,
  role?: Role,
): Promise<{ name: string; role: string | undefined; running: boolean }[]> {
  const query = { all: true, filters: names.filter(role) };
  const containers = await client.json<ContainerInfo[]>('GET', '/containers/json', { query });
  return containers.flatMap(({ Names: all, Labels, State }) => {
    const name = all.find((one) => one.startsWith(`/${names.of('')}`))?.slice(1);
    return name ? [{ name, role: Labels[ROLE_LABEL], running: State === 'running' || State === 'paused' }] : [];
  });
}

export async function removeContainer(client: DockerClient, name: string): Promise<void> {
  // With force, the only conflict is another removal that is already under way.
  await client.delete(`/containers/${name}`, { force: true, v: true });
}
