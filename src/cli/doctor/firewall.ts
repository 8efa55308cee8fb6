import { randomBytes } from 'node:crypto';
import type { Settings } from '../../config/settings.js';
import { DockerClient, isPodman } from '../../engine/docker/client.js';
import { dockerEndpoint } from '../../engine/docker/endpoint.js';
import { BlockedRanges, type FirewallState } from '../../engine/docker/firewall/blocked-ranges.js';
import { Firewall } from '../../engine/docker/firewall/firewall.js';
import { FirewallHelper } from '../../engine/docker/firewall/helper.js';
import { Names } from '../../engine/docker/names.js';
import { RunsNetwork } from '../../engine/docker/network.js';
import { ScratchContainers } from '../../engine/docker/scratch.js';
import { peek } from '../beside-server.js';

type FirewallSettings = Pick<Settings, 'engine' | 'network' | 'blocked_ranges' | 'data_dir'>;

async function readRule(instance: string, settings: FirewallSettings, env: NodeJS.ProcessEnv): Promise<FirewallState> {
  const client = new DockerClient(dockerEndpoint(env));
  const network = new RunsNetwork(client, new Names(instance), settings);
  await network.survey(isPodman(await client.negotiate()));
  // Under a name of its own, so that the server's sweep leaves the helper alone.
  const own = new Names(`dr${randomBytes(4).toString('hex')}`);
  const helper = new FirewallHelper(client, own, new ScratchContainers(client, own));
  const firewall = new Firewall(client.endpoint, helper, env.OZ_FIREWALL_SOCKET);
  return new BlockedRanges(settings.blocked_ranges, network, firewall).check().finally(() => helper.removeImage());
}

/** Reads whether the rule for these settings is in place. It changes nothing. */
export async function firewallState(settings: FirewallSettings, env = process.env): Promise<FirewallState> {
  const { engine, blocked_ranges, data_dir } = settings;
  if (engine !== 'docker') return { state: 'off', detail: `The ${engine} engine has no bridge to put a rule on.` };
  if (blocked_ranges.length === 0) return { state: 'off', detail: 'blocked_ranges is none.' };
  const [instance] = peek<[string]>(data_dir, "SELECT value FROM meta WHERE name = 'instance'").flat();
  if (!instance) {
    return {
      state: 'unknown',
      detail: `The runs' bridge is named in ${data_dir}, which has no database that this user can read.`,
      fix: 'Start the server once, and ask again as its user with its OZ_RUNTIME_DATA_DIR.',
    };
  }
  return readRule(instance, settings, env).catch((error: unknown) => ({
    state: 'unknown',
    detail: (error as Error).message,
    fix: 'Ask again when the engine answers.',
  }));
}
