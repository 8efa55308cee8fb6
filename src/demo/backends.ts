import { randomBytes } from 'node:crypto';
import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadHostEngine } from '../server/engines.js';
import { removeInstance } from './clean-up.js';
import { buildAgentImage, docker } from './images.js';
import { buildTaskImage, TASK_USER } from './task-image.js';

const STAND_IN_CLI = fileURLToPath(new URL('../../docker/stand-in/oz', import.meta.url));

/** What the demo needs of the engine that it runs on. */
export interface DemoBackend {
  /** Completes "Agents run". */
  description: string;
  /** `agentImage` is set only where agents run in containers. */
  images: { image: string; agentImage?: string };
  /** The address at which agents reach this machine. */
  address: string;
  /** Extra variables for the server. */
  env: NodeJS.ProcessEnv;
  /** Removes all that the demo has on the engine, once its server, if it had one, has stopped. */
  clear(instance: string | undefined): Promise<void>;
}

/** It needs the engine and the variables that scripts/with-docker.sh provides. */
export async function dockerBackend(): Promise<DemoBackend> {
  const prefix = `oz-demo-${randomBytes(3).toString('hex')}`;
  const image = await buildTaskImage(`${prefix}/task:latest`, TASK_USER);
  const images = { image, agentImage: await buildAgentImage(`${prefix}/agent:latest`) };
  return {
    description: 'in Docker containers',
    images,
    address: process.env.HOST_IP ?? '127.0.0.1',
    env: {
      // The server's own address may be in a network that the user's browser cannot reach.
      OZ_RUNTIME_PUBLIC_URL: process.env.OZ_DEMO_URL,
      // Only stand-ins run, and the engine may be the user's own, whose firewall a demo must leave alone.
      OZ_RUNTIME_BLOCKED_RANGES: 'none',
    },
    async clear(instance) {
      if (instance) await removeInstance(instance);
      await docker('rmi', images.image, images.agentImage);
    },
  };
}

export function hostBackend(folder: string): DemoBackend {
  const env = {
    OZ_RUNTIME_ENGINE: 'host',
    OZ_BIN: STAND_IN_CLI,
    TMPDIR: folder,
    // The stand-in calls node where there is no wget.
    PATH: [process.env.PATH ?? '/usr/bin:/bin', dirname(process.execPath)].join(delimiter),
  };
  return {
    description: 'on the host engine: as plain processes, with no containers',
    images: { image: 'oz-demo/task:latest' },
    address: '127.0.0.1',
    env,
    async clear(instance) {
      const HostEngine = await loadHostEngine();
      if (instance) await new HostEngine({ instance, env }).purge();
    },
  };
}
