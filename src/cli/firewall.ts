import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import pRetry from 'p-retry';
import type { Logger } from 'pino';
import type { Settings } from '../config/settings.js';
import { DATABASE_FILE } from '../db/data-folder.js';
import { DockerClient } from '../engine/docker/client.js';
import { dockerEndpoint } from '../engine/docker/endpoint.js';
import { Names } from '../engine/docker/names.js';
import { RunsNetwork } from '../engine/docker/network.js';
import { askService, FIREWALL_SCRIPT, runScript } from '../engine/docker/firewall-script.js';
import type { ScriptResult } from '../engine/docker/firewall-script.js';

export interface FirewallState {
  state: 'present' | 'missing' | 'unknown' | 'off';
  detail: string;
  fix?: string;
}

type FirewallSettings = Pick<Settings, 'engine' | 'network' | 'blocked_ranges' | 'data_dir'>;

/** After a reboot, the engine starts Compose's services in any order. */
const SERVICE_PATIENCE_MS = 20_000;
const RECHECK_MS = 30_000;

/** Says why the settings call for no rule, if they do. */
function exemption({ engine, network, blocked_ranges }: FirewallSettings): FirewallState | undefined {
  if (engine !== 'docker') return { state: 'off', detail: `The ${engine} engine has no bridge to put a rule on.` };
  if (blocked_ranges.length === 0) return { state: 'off', detail: 'blocked_ranges is none.' };
  if (!network) return undefined;
  return {
    state: 'off',
    detail: `The network ${network} is used as it is, so blocked_ranges does not apply.`,
    fix: `With that network's bridge as DEVICE, run: sudo sh ${FIREWALL_SCRIPT} apply DEVICE ${blocked_ranges.join(' ')}`,
  };
}

/** The rule on one runtime's bridge. Nothing here sends traffic to a blocked range. */
class BridgeRule {
  readonly #client: DockerClient;
  readonly #network: RunsNetwork;
  readonly #service: string | undefined;

  constructor(
    instance: string,
    private readonly ranges: string[],
    env: NodeJS.ProcessEnv,
  ) {
    this.#client = new DockerClient(dockerEndpoint(env));
    this.#network = new RunsNetwork(this.#client, new Names(instance), {});
    this.#service = env.OZ_FIREWALL_SOCKET;
  }

  async run(action: 'apply' | 'check' | 'remove', patience = 0): Promise<ScriptResult> {
    const args = [action, this.#network.device, ...this.ranges];
    const service = this.#service;
    if (!service) return runScript(args);
    const retries = { retries: patience / 100, minTimeout: 100, factor: 1, maxRetryTime: patience };
    return pRetry(() => askService(service, args), retries).catch((error: unknown) => ({
      words: [],
      error: `the firewall service does not answer (${(error as Error).message})`,
    }));
  }

  async state(action: 'apply' | 'check', patience = 0): Promise<FirewallState & { added?: boolean }> {
    const { device } = this.#network;
    const ranges = this.ranges.join(', ');
    const command = `sudo sh ${FIREWALL_SCRIPT} apply ${device} ${this.ranges.join(' ')}`;
    const { local, label } = this.#client.endpoint;
    if (!local && !this.#service) {
      const detail = `The engine is at ${label}, so its firewall cannot be read from here.`;
      return { state: 'unknown', detail, fix: `On the engine's host, at each boot, run: ${command}` };
    }

    const { words, error } = await this.run(action, patience);
    const fix = this.#service
      ? 'Run: docker compose up -d firewall; docker compose logs firewall'
      : `Give the server CAP_NET_ADMIN, as the systemd unit does, or at each boot run: ${command}`;
    if (words.length === 0) {
      const detail = `Cannot ${action} the rule that keeps runs away from ${ranges}: ${error}`;
      return {
        state: 'unknown',
        detail,
        fix: action === 'check' && !this.#service ? `Ask again as root. ${fix}` : fix,
      };
    }
    if (words.includes('missing')) {
      const detail = `No rule on ${device} keeps runs away from ${ranges}.`;
      return { state: 'missing', detail, fix: this.#service ? 'Run: docker compose restart runtime' : fix };
    }
    if (words.includes('no-device') && (await this.#bridgeIsElsewhere())) {
      return {
        state: 'missing',
        detail: `The runs' network has no bridge ${device} here, as under Podman or rootless Docker, so no rule applies.`,
        fix: `Block ${ranges} in the firewall that the engine's traffic passes, then set blocked_ranges to none.`,
      };
    }
    const detail = `Runs on ${device} cannot reach ${ranges}, except for DNS.`;
    return { state: 'present', detail, ...(words.includes('added') && { added: true }) };
  }

  /** The bridge comes with the first sandbox, so its absence counts only if it lasts after the network is there. */
  async #bridgeIsElsewhere(): Promise<boolean> {
    const made = await this.#client.call('GET', `/networks/${this.#network.name}`, { deadline: 1000 }).then(
      () => true,
      () => false,
    );
    return made && (await this.run('check')).words.includes('no-device');
  }
}

function recordedInstance(dataFolder: string): string {
  const db = new Sqlite(join(dataFolder, DATABASE_FILE), { readonly: true, fileMustExist: true });
  try {
    return db.prepare("SELECT value FROM meta WHERE name = 'instance'").pluck().get() as string;
  } finally {
    db.close();
  }
}

/** Reads whether the rule for these settings is in place. It changes nothing. */
export async function firewallState(settings: FirewallSettings, env = process.env): Promise<FirewallState> {
  const exempt = exemption(settings);
  if (exempt) return exempt;
  let instance: string;
  try {
    instance = recordedInstance(settings.data_dir);
  } catch (error) {
    return {
      state: 'unknown',
      detail: `The runs' bridge is named in ${settings.data_dir}, which cannot be read: ${(error as Error).message}.`,
      fix: "Start the server once, and ask again as root with the server's OZ_RUNTIME_DATA_DIR.",
    };
  }
  return new BridgeRule(instance, settings.blocked_ranges, env).state('check');
}

export interface FirewallOptions {
  instance: string;
  settings: FirewallSettings;
  env: NodeJS.ProcessEnv;
  log: Logger;
  every?: number;
}

/**
 * Puts the rule in place, and back again if a reload of the host's firewall drops it. Resolves after the first try, to
 * a function that ends the checks. The rule itself stays, since agents outlive the server.
 */
export async function keepFirewall(options: FirewallOptions): Promise<() => void> {
  const { instance, settings, env, log, every = RECHECK_MS } = options;
  const rule = (): BridgeRule => new BridgeRule(instance, settings.blocked_ranges, env);
  const exempt = exemption(settings);
  if (exempt) {
    if (settings.engine === 'docker' && settings.blocked_ranges.length === 0) await rule().run('remove');
    log.info({ firewall: 'off', fix: exempt.fix }, exempt.detail);
    return () => undefined;
  }

  const kept = rule();
  let last: FirewallState['state'] | undefined;
  const apply = async (patience?: number): Promise<void> => {
    const { state, detail, fix, added } = await kept.state('apply', patience);
    if (state !== last) log[state === 'present' ? 'info' : 'warn']({ firewall: state, fix }, detail);
    else if (added) log.warn({ firewall: state }, 'the firewall rule had gone, and is back');
    last = state;
  };
  await apply(SERVICE_PATIENCE_MS);
  const timer = setInterval(() => void apply(), every).unref();
  return () => clearInterval(timer);
}
