import type { Settings } from '../../config/settings.js';
import type { Check, FirewallState } from '../../engine/doctor.js';
import { doctorFor } from '../../server/engines.js';
import { peek, sideOptions, temporaryInstance } from '../beside-server.js';

const RESULTS = { present: 'ok', missing: 'fail', unknown: 'warn', off: 'skip' } as const;

/** Reads whether the rule for these settings is in place. It changes nothing. */
export async function firewallState(settings: Settings, env = process.env): Promise<FirewallState> {
  const { engine, data_dir } = settings;
  const doctor = await doctorFor(settings);
  if (!doctor.readFirewall) return { state: 'off', detail: `The ${engine} engine has no bridge to put a rule on.` };
  const [instance] = peek<[string]>(data_dir, "SELECT value FROM meta WHERE name = 'instance'").flat();
  return doctor.readFirewall(instance, { ...sideOptions(temporaryInstance(), settings), env });
}

export async function checkFirewall(settings: Settings): Promise<Check> {
  const { state, detail, fix } = await firewallState(settings);
  return { name: 'firewall', result: RESULTS[state], detail, fix };
}
