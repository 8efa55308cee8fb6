import { startEngine, stopEngine } from '../../../support/own-engine.js';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { FIREWALL_SCRIPT, runScript } from '#src/engine/docker/firewall/script.js';
import { firewallState } from '#src/cli/doctor/firewall.js';
import { docker } from '#src/demo/images.js';
import { dockerEngine } from '../../../support/docker-engine.js';
import { EngineProxy, faults } from '../../../support/engine-proxy.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';
import { refusedIptables } from '../../../support/refused-iptables.js';
import {
  ALL_OPEN,
  BLOCKED,
  findings,
  OTHER,
  PROBE,
  run,
  SHUT_OUT,
  standInMetadata,
} from '../../../support/stand-in-metadata.js';

const seen = await standInMetadata(t);
const [first, second] = await Promise.all([
  Harness.start(t, { blocked_ranges: BLOCKED }),
  Harness.start(t, { blocked_ranges: OTHER }),
]);
const settings = { engine: 'docker', blocked_ranges: [BLOCKED], data_dir: first.settings.data_dir };
const readiness = (harness) => harness.request('GET', '/readyz');
const ready = (harness) => eventually('it is ready', async () => (await readiness(harness)).status === 200);
const unready = (harness, words) =>
  eventually(`it says ${words}`, async () => words.exec((await readiness(harness)).body.detail));

const probe = async (harness) => findings((await harness.run({ script: PROBE })).log);

t.test('each runtime keeps its runs from its own ranges, local or forwarded, and leaves DNS open', async (t) => {
  await ready(first);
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
  await ready(first);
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
  await ready(second);
  t.notMatch(run('iptables -S'), OTHER);

  second.settings.blocked_ranges = 'none';
  await second.restart();
  await ready(second);
  t.notMatch(run('iptables -S'), `OZ-ozr-${second.server.instance}`);
  t.same(await probe(second), ALL_OPEN);
  t.has(await firewallState(settings), { state: 'present' }, "the other runtime's stays");
});

t.test('a rule that something else removes is put back', async (t) => {
  const engine = dockerEngine('flushed', { settings: { blocked_ranges: [BLOCKED] } });
  const secure = () => engine.connect().then(() => engine.launchBlocker());
  t.equal(await secure(), undefined);
  run('iptables -D INPUT -i ozr-flushed -j OZ-ozr-flushed');
  t.equal(await secure(), undefined);
  t.match(engine.warnings, [/had gone/]);
  t.match(run('iptables -S INPUT'), 'ozr-flushed');
  await engine.purge();
  t.notMatch(run('iptables -S'), 'ozr-flushed');
});

t.test('a server with no right to change the firewall has the engine do it, with no image to pull', async (t) => {
  const env = refusedIptables();
  const weak = await Harness.start(t, { blocked_ranges: BLOCKED }, env);
  t.same(await probe(weak), SHUT_OUT);
  t.same(await weak.objects('container', 'scratch'), []);
  const ask = `import { firewallState } from '${import.meta.resolve('#src/cli/doctor/firewall.js')}';
    console.log((await firewallState(${JSON.stringify({ ...settings, data_dir: weak.settings.data_dir })})).state);`;
  const args = ['--bounding-set=-net_admin', '--inh-caps=-all', process.execPath, '--input-type=module', '-e', ask];
  t.equal((await promisify(execFile)('setpriv', args)).stdout, 'present\n', 'doctor can read it in the same way');

  weak.settings.blocked_ranges = 'none';
  await weak.restart();
  t.same(await probe(weak), ALL_OPEN);
});

t.test('where the rule cannot be added, nothing launches and /readyz says why', async (t) => {
  const proxy = await EngineProxy.start(t);
  const refusal = () => proxy.on(/create\?name=.*scratch/, faults.reply(403, { message: 'host networking is denied' }));
  const refusing = refusal();
  const weak = await Harness.start(t, { blocked_ranges: BLOCKED, standbys: 1 }, { ...refusedIptables(), ...proxy.env });
  const id = await weak.dispatch({ script: PROBE });
  await unready(weak, /Permission denied.*host networking is denied.*CAP_NET_ADMIN.*blocked_ranges to none/);
  t.equal((await weak.show(id)).state, 'queued');
  t.same(await weak.objects('container'), []);

  refusing.remove();
  await weak.finished(id);
  t.same(findings(await weak.logs(id)), SHUT_OUT, 'the run starts by itself once the rule is there');

  refusal();
  await weak.restart();
  await unready(weak, /host networking is denied/);
  weak.settings.blocked_ranges = 'none';
  await weak.restart();
  t.equal((await weak.run()).outcome, 'completed');
});

t.test("on the operator's own network, launches wait for the operator's rule", async (t) => {
  await docker('network', 'create', 'mine');
  const own = await Harness.start(t, { blocked_ranges: BLOCKED, network: 'mine' });
  const [, command] = await unready(own, /run `sudo (.*)`/);
  t.notMatch(run('iptables -S'), 'OZ-br-', 'other containers may be on it');
  run(command);
  t.same(await probe(own), SHUT_OUT);
});

t.test('a rule that cannot be read is never called present', async (t) => {
  t.match(await firewallState(settings, { DOCKER_HOST: 'tcp://127.0.0.1:1' }), { state: 'unknown' });
  t.match(await firewallState({ ...settings, network: 'host' }), { state: 'missing', detail: /not a bridge/ });
  t.has(await firewallState({ ...settings, engine: 'host' }), { state: 'off' });
  t.has(await firewallState({ ...settings, data_dir: join(first.folder, 'absent') }), { state: 'unknown' });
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
