import { randomBytes } from 'node:crypto';
import { Cached } from '../cached.js';
import type { EngineDoctor, FirewallSettings, FirewallState } from '../doctor.js';
import { DockerClient } from './client.js';
import { readDaemon } from './daemon.js';
import { dockerEndpoint } from './endpoint.js';
import { BlockedRanges, NO_BLOCKED_RANGES } from './firewall/blocked-ranges.js';
import { Firewall } from './firewall/firewall.js';
import { Names } from './names.js';
import { RunsNetwork } from './network.js';
import { ScratchContainers } from './scratch.js';

async function readRule(instance: string, settings: FirewallSettings, env: NodeJS.ProcessEnv): Promise<FirewallState> {
  const client = new DockerClient(dockerEndpoint(env));
  const daemon = new Cached(() => readDaemon(client));
  await daemon.refresh();
  const network = new RunsNetwork(client, new Names(instance), daemon, settings);
  // The helper container belongs to a temporary instance, so that the server's sweep leaves it alone.
  const own = new Names(`dr${randomBytes(4).toString('hex')}`);
  const firewall = new Firewall(client, own, new ScratchContainers(client, own), env.OZ_FIREWALL_SOCKET);
  const rule = new BlockedRanges(settings.blocked_ranges, network, firewall);
  return rule.check().finally(() => firewall.removeHelperImage());
}

export const dockerDoctor: EngineDoctor = {
  connectFix: 'Start Docker, and check DOCKER_HOST and that this user may open its socket (the docker group).',

  async readFirewall(instance, settings, env) {
    if (settings.blocked_ranges.length === 0) return NO_BLOCKED_RANGES;
    if (!instance) {
      const detail = `The runs' bridge is named in ${settings.data_dir}, which has no database that this user can read.`;
      const fix = 'Start the server once, and ask again as its user with its OZ_RUNTIME_DATA_DIR.';
      return { state: 'unknown', detail, fix };
    }
    return readRule(instance, settings, env).catch((error: unknown) => ({
      state: 'unknown',
      detail: (error as Error).message,
      fix: 'Ask again when the engine answers.',
    }));
  },
};
