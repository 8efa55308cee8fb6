import type { Logger } from 'pino';
import type { FirewallState } from '../../doctor.js';
import { DockerError } from '../client.js';
import type { RunsNetwork } from '../network.js';
import type { Firewall } from './firewall.js';
import { FIREWALL_SCRIPT } from './script.js';

/** How long a check of the rule is trusted. A reload of the host's firewall can drop it, and a person can add it. */
const RECHECK_PRESENT_MS = 20_000;
const RECHECK_ABSENT_MS = 2000;
const OR_NONE = 'Or, if runs may reach those addresses or another firewall stops them, set blocked_ranges to none.';

export const NO_BLOCKED_RANGES: FirewallState = { state: 'off', detail: 'blocked_ranges is none.' };

/** The rule that keeps a runtime's sandboxes away from `blocked_ranges`. No check sends traffic to those ranges. */
export class BlockedRanges {
  #last: FirewallState | undefined;
  #recheckAt = 0;

  constructor(
    private readonly ranges: string[],
    private readonly network: RunsNetwork,
    private readonly firewall: Firewall,
    private readonly log?: Logger,
  ) {}

  /** Puts the rule in place, and resolves to the reason if it cannot. The rule outlives the server, as agents do. */
  async enforce(): Promise<string | undefined> {
    if (!this.#last || performance.now() >= this.#recheckAt) this.#last = await this.#renew();
    const { state, detail, fix } = this.#last;
    return state === 'present' || state === 'off' ? undefined : `${detail} ${fix}`;
  }

  /** Makes the next `enforce` check again, since the engine's host may have restarted. */
  recheck(): void {
    this.#recheckAt = 0;
  }

  /** Reads whether the rule is in place, and changes nothing. */
  check(): Promise<FirewallState> {
    return this.#run('check');
  }

  async #renew(): Promise<FirewallState> {
    const isOff = this.ranges.length === 0;
    if (isOff && !this.#last) await this.firewall.remove(this.network.device);
    // Other containers may be on the operator's own network, so its rule is the operator's to add.
    const { added, ...now } = await this.#run(this.network.isOwn ? 'apply' : 'check');
    const isSafe = isOff || now.state === 'present';
    if (now.state !== this.#last?.state)
      this.log?.[isSafe ? 'info' : 'warn']({ firewall: now.state, fix: now.fix }, now.detail);
    else if (added) this.log?.warn({ firewall: now.state }, 'the firewall rule had gone, and is back');
    this.#recheckAt = performance.now() + (isSafe ? RECHECK_PRESENT_MS : RECHECK_ABSENT_MS);
    return now;
  }

  async #run(action: 'apply' | 'check'): Promise<FirewallState & { added?: boolean }> {
    if (this.ranges.length === 0) return NO_BLOCKED_RANGES;
    const ranges = this.ranges.join(', ');
    const uncovered = (cause: string): FirewallState => ({
      state: 'missing',
      detail: `No firewall rule can keep runs away from ${ranges}: ${cause}`,
      fix: "Block those addresses in a firewall that the engine's traffic passes, then set blocked_ranges to none.",
    });
    const bridge = await this.network.bridge({ create: action === 'apply' }).catch((error: unknown) => {
      if (!(error instanceof DockerError)) throw error;
      return error;
    });
    if (bridge instanceof DockerError) {
      const detail = `The runs' network cannot be made: ${bridge.message}.`;
      return { state: 'unknown', detail, fix: "See the engine's own log." };
    }
    if (!bridge) {
      const fix = this.network.isOwn ? 'Start the server, which makes it.' : 'Create it, or unset the network setting.';
      return { state: 'unknown', detail: `The engine has no network ${this.network.name}.`, fix };
    }
    if ('fault' in bridge) return uncovered(bridge.fault);

    const { device } = bridge;
    const { words, error } = await this.firewall.run([action, device, ...this.ranges]);
    const command = `sudo sh ${FIREWALL_SCRIPT} apply ${device} ${this.ranges.join(' ')}`;
    if (words.length === 0) {
      const detail = `Cannot ${action} the firewall rule that keeps runs away from ${ranges} (${error}).`;
      const fix = `Install iptables on the engine's host, and run the server there with CAP_NET_ADMIN. ${OR_NONE}`;
      return { state: 'unknown', detail, fix };
    }
    if (words.includes('no-device'))
      return uncovered(`their bridge, ${device}, is not in a firewall that can be reached.`);
    if (words.includes('missing')) {
      const detail = `No firewall rule on ${device} keeps runs away from ${ranges}.`;
      return { state: 'missing', detail, fix: `On the engine's host, at each boot, run \`${command}\`. ${OR_NONE}` };
    }
    const detail = `Runs on ${device} cannot reach ${ranges}, except for DNS.`;
    return { state: 'present', detail, added: words.includes('added') };
  }
}
