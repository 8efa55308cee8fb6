import pRetry from 'p-retry';
import { docker } from './images.js';

/** The names of one runtime's containers, volumes or networks. */
export async function objectsOf(instance: string, kind: 'container' | 'volume' | 'network'): Promise<string[]> {
  const listing = kind === 'container' ? ['--all', '--format', '{{.Names}}'] : ['--format', '{{.Name}}'];
  const names = await docker(kind, 'ls', '--filter', `label=oz-runtime.instance=${instance}`, ...listing);
  return names.split('\n').filter(Boolean);
}

/** Removes all that a stopped runtime has on the engine, running agents included. */
export async function removeInstance(instance: string): Promise<void> {
  for (const kind of ['container', 'volume', 'network'] as const) {
    const removeAll = async (): Promise<void> => {
      const names = await objectsOf(instance, kind);
      if (names.length > 0)
        await docker(kind, 'rm', ...(kind === 'container' ? ['--force', '--volumes'] : []), ...names);
    };
    // The engine refuses to remove what it is still removing for the runtime.
    await pRetry(removeAll, { retries: 5, minTimeout: 200 });
  }
  const images = await docker('images', '--format', '{{.Repository}}:{{.Tag}}', `oz-${instance}-*`);
  if (images) await docker('rmi', '--no-prune', ...images.split('\n'));
}
