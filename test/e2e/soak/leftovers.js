import { docker } from '#src/demo/images.js';
import { eventually } from '../../support/eventually.js';

const LISTS = [
  ['ps', '--all', '--format', 'container {{.Names}} ({{.Status}}) {{.Labels}}'],
  ['volume', 'ls', '--format', 'volume {{.Name}} {{.Labels}}'],
  ['network', 'ls', '--filter', 'type=custom', '--format', 'network {{.Name}} {{.Labels}}'],
];

/** Describes each object on the engine, but for the runtime's one ledger and one network. */
async function objects() {
  const all = (await Promise.all(LISTS.map((args) => docker(...args)))).join('\n').split('\n').filter(Boolean);
  const own = [/^volume \S+-ledger-/, /^network \S+-runs /].map((pattern) => all.find((line) => pattern.test(line)));
  return all.filter((line) => !own.includes(line));
}

/** Cuts every lifetime short, and resolves to what the sweep then leaves on the engine. */
export async function leftovers(h) {
  Object.assign(h.settings, { standby_ttl: '100ms', image_retention: '100ms', sweep_interval: '200ms' });
  await h.restart('SIGKILL');
  await eventually('the engine is swept', async () => (await objects()).length === 0).catch(() => undefined);
  return objects();
}
