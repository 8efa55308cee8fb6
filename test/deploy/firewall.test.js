import { startEngine, stopEngine } from '../support/own-engine.js';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { FIREWALL_SCRIPT, runScript } from '../../dist/engine/docker/firewall-script.js';
import { firewallState, keepFirewall } from '../../dist/cli/firewall.js';
import { docker } from '../../dist/demo/images.js';
import { eventually } from '../support/eventually.js';
import { Harness } from '../support/harness.js';
import { ALL_OPEN, BLOCKED, findings, OTHER, PROBE, run, SHUT_OUT, standInMetadata } from './stand-in-metadata.js';

const seen = await standInMetadata(t);
const [first, second] = await Promise.all([
  Harness.start(t, { blocked_ranges: BLOCKED }),
  Harness.start(t, { blocked_ranges: OTHER }),
]);
const settings = { engine: 'docker', blocked_ranges: [BLOCKED], data_dir: first.settings.data_dir };
const probe = async (harness) => findings((await harness.run({ script: PROBE })).log);

t.test('each runtime keeps its runs from its own ranges, local or forwarded, and leaves DNS open', async (t) => {
  t.has(await firewallState(settings), { state: 'present' }, 'before any sandbox');
  const found = await Promise.all([probe(first), probe(second)]);
  t.same(found, [SHUT_OUT, { ...ALL_OPEN, other: 'refused', rewritten: 'refused' }]);

  const id = await first.started({ script: 'nslookup name.test 198.51.100.1 & idle' });
  await eventually('a DNS query has come over UDP', () => seen.queries > 0);
  await first.cancel(id);
  await first.finished(id);
});

t.test("the rule outlasts the server, the engine's restart and its new networks, and is not doubled", async (t) => {
  const rules = () => run('iptables -S').match(/.*OZ-.*/g);
  const before = rules();
  await first.stop();
  await stopEngine();
  await startEngine();
  await docker('network', 'create', 'another');
  t.has(await firewallState(settings), { state: 'present' });
  await first.boot();
  t.same(rules(), before);
  t.same(await probe(first), SHUT_OUT);
});

t.test('a changed setting replaces the rule, and none removes it', async (t) => {
  t.match(await firewallState({ ...settings, blocked_ranges: [OTHER] }), {
    state: 'missing',
    fix: /firewall.sh apply/,
  });
  second.settings.blocked_ranges = BLOCKED;
  await second.restart();
  t.notMatch(run('iptables -S'), OTHER);

  second.settings.blocked_ranges = 'none';
  await second.restart();
  t.notMatch(run('iptables -S'), `OZ-ozr-${second.server.instance}`);
  t.same(await probe(second), ALL_OPEN);
  t.has(await firewallState(settings), { state: 'present' }, "the other runtime's stays");
});

/** Keeps the rule of an instance that has no server, and gives what that logs. */
async function kept(t, instance, env = process.env) {
  const warnings = [];
  const log = { info: () => undefined, warn: (fields, message) => warnings.push({ ...fields, message }) };
  t.teardown(await keepFirewall({ instance, settings, env, log, every: 50 }));
  return warnings;
}

t.test('a rule that something else removes is put back', async (t) => {
  const warnings = await kept(t, 'flushed');
  run('iptables -D INPUT -i ozr-flushed -j OZ-ozr-flushed');
  await eventually('it is back', () => warnings.length > 0);
  t.match(warnings[0].message, /had gone/);
  t.match(run('iptables -S INPUT'), 'ozr-flushed');
});

t.test('a bridge that the rule cannot cover is never called safe', async (t) => {
  await docker('network', 'create', 'oz-unnamed-runs');
  t.match(await kept(t, 'unnamed'), [{ firewall: 'missing', message: /no bridge ozr-unnamed here/ }]);
  const remote = await firewallState(settings, { DOCKER_HOST: 'tcp://127.0.0.1:1' });
  t.match(remote, { state: 'unknown', fix: /On the engine's host/ });
  t.match(await firewallState({ ...settings, network: 'mine' }), { state: 'off', fix: /apply DEVICE/ });
  t.has(await firewallState({ ...settings, engine: 'host' }), { state: 'off' });
  t.has(await firewallState({ ...settings, data_dir: join(first.folder, 'absent') }), { state: 'unknown' });
});

t.test('without the right, there is one warning with the fix', async (t) => {
  const program = `
    import { keepFirewall } from '${new URL('../../dist/cli/firewall.js', import.meta.url)}';
    const log = { warn: (fields, message) => console.log(message, fields.fix) };
    await keepFirewall({ instance: 'weak', settings: ${JSON.stringify(settings)}, env: process.env, log, every: 20 });
    setTimeout(() => process.exit(), 500);`;
  const args = ['--bounding-set=-net_admin', '--inh-caps=-all', process.execPath, '--input-type=module', '-e', program];
  const { stdout } = await promisify(execFile)('setpriv', args);
  t.match(stdout, /^Cannot apply .*Permission denied.*CAP_NET_ADMIN.*firewall.sh apply ozr-weak 198.51.100.0\/24\n$/);
});

t.test("the systemd unit's one capability is enough, for many at once and before Docker has started", async (t) => {
  const apply = 'setpriv --reuid=65534 --inh-caps=+net_admin --ambient-caps=+net_admin sh -c "$0" - apply';
  const race = `for n in 1 2 3 4 5 6; do ${apply} ozr-$n ${BLOCKED} & done; wait; iptables -S DOCKER-USER`;
  const script = readFileSync(FIREWALL_SCRIPT, 'utf8');
  const { stdout } = await promisify(execFile)('unshare', ['--net', 'sh', '-c', race, script]);
  t.equal(stdout.match(/^added/gm).length, 6);
  t.equal(stdout.match(/^-A DOCKER-USER/gm).length, 6);
});

t.test('the script refuses what is not a device or a range, and changes nothing', async (t) => {
  const before = run('iptables -S');
  t.match(await runScript(['apply', 'two words', BLOCKED]), { error: /DEVICE must be/ });
  t.match(await runScript(['apply', 'ozr-x', 'name.test']), { error: /RANGE must be IPv4/ });
  t.match(await runScript(['apply', 'ozr-x', '198.51.100.0/99']), { error: /invalid mask/ });
  t.equal(run('iptables -S'), before);
});
