import type { ContainerInfo } from 'dockerode';
import pRetry from 'p-retry';
import { type DockerClient, DockerError, tolerate } from './client.js';
import { type Names, type Role, ROLE_LABEL } from './names.js';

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
  const remove = async (): Promise<void> => {
    await client.call('DELETE', `/containers/${name}`, { query: { force: true, v: true } }).catch(tolerate(404));
  };
  // With force, the only conflict is another removal that is under way. A restart of the engine can still cut that short.
  const shouldRetry = ({ error }: { error: Error }): boolean => error instanceof DockerError && error.status === 409;
  await pRetry(remove, { shouldRetry, retries: 20, minTimeout: 50, maxTimeout: 1000 });
}
