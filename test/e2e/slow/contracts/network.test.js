import { startEngine, stopEngine } from '../../../support/own-engine.js';
import { Server } from 'proxy-chain';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { BLOCKED, run, standInMetadata } from '../../../support/stand-in-metadata.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';
import { HookedAgent } from '../../../support/hooked-agent.js';
import { PREFIX, realisticImages } from '../../../support/images.js';
import { shopForge, TurnTakingAgent } from '../../../support/turn-taking-agent.js';
import { addressOf, asAgent, fetchAll, fetching, gatewayOf } from '../../../support/network-rig.js';
import { nodeImage, offline, openPort, standInDns } from '../../../support/network-rig.js';

const { HOST_IP } = process.env;
const SITE = '203.0.113.1';
await standInMetadata(t);
const names = ['a.test', 'b.test', 'x.team.test', 'team.test', 'operator.test', 'api.anthropic.com', 'api.openai.com'];
const asked = await standInDns(t, {
  ...Object.fromEntries(names.map((name) => [name, SITE])),
  'inside.team.test': '198.51.100.1',
  'self.team.test': '127.0.0.1',
});
const hostPort = await openPort(t);
const base = { proxy_image: await nodeImage(), blocked_ranges: BLOCKED, sweep_interval: '1s' };

const start = (h, allow, ...checks) => HookedAgent.start(h, { contract: offline(allow, ...checks) });
const proxyOf = (h) => `oz-${h.server.instance}-proxy`;
const eventsOf = async (h, id, type) => (await h.events(id)).filter((event) => event.type === type);
const reaches = async (agent, host) => (await fetchAll(agent, { it: `http://${host}/` })).it;
/** Sends the proxy some bytes, and gives its answer. */
const ask = (agent, bytes) =>
  asAgent(
    agent,
    `proxy=\${https_proxy#http://}; printf %s '${bytes}' >/tmp/ask
     timeout 20 nc \${proxy%:*} \${proxy#*:} -e sh -c 'cat /tmp/ask; cat >/tmp/answer'; cat /tmp/answer`,
  );
/** Asks for a tunnel, as HTTPS does, and makes a request through it. */
const tunnel = (agent, target) => ask(agent, `CONNECT ${target} HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n`);

await t.test('one runtime', async (t) => {
  const h = await Harness.start(t, { ...base, allowed_hosts: ['Operator.test'], standbys: 1 });

  await t.test('a run with no such rule has the network, and no proxy is made', async (t) => {
    t.equal((await h.run({ script: fetching(`http://${SITE}/`) })).log, 'open\n');
    t.same([await h.objects('container', 'proxy'), await h.objects('network', 'offline')], [[], []]);
  });

  const a = await start(h, ['a.test', '*.team.test', 'inside.team.test:53', '198.51.100.130']);
  await eventually('there is an offline standby', async () => {
    const members = await docker(
      'ps',
      '-q',
      '--filter',
      `network=oz-${h.server.instance}-offline`,
      '--filter',
      'name=agent',
    );
    return members.split('\n').length === 2 && (await h.get('/v1/status')).standbys === 2;
  });
  const b = await start(h, ['b.test']);

  await t.test('each run reaches its own hosts, and the second starts from a standby', async (t) => {
    const tries = Object.fromEntries(names.slice(0, 5).map((name) => [name, `http://${name}/`]));
    const both = { 'team.test': '403', 'operator.test': 'open' };
    t.same(await fetchAll(a, tries), { ...both, 'a.test': 'open', 'b.test': '403', 'x.team.test': 'open' });
    t.same(await fetchAll(b, tries), { ...both, 'a.test': '403', 'b.test': 'open', 'x.team.test': '403' });
    t.equal(await reaches(a, `a.test:${hostPort}`), '403', 'on the web ports only');
    t.match(await tunnel(a, 'A.test.:80'), /^HTTP\/1.1 200.*open$/s);
    t.match(await tunnel(a, 'b.test:443'), /403.*Blocked by the rule deny_network: b.test:443/s);
    const asking = `wget -qO- --header 'Authorization: Bearer key' ${h.warp.url}/api/v1/agent/runs/${a.id}`;
    t.match(await asAgent(a, asking), /INPROGRESS/, 'Warp is reached');
    t.match(await eventsOf(h, b.id, 'sandbox_assigned'), [{ detail: { standby: true } }]);
    t.notMatch(await docker('inspect', b.sandbox, proxyOf(h)), /b\.test|_proxy=/i, 'no spec holds anything of a run');
  });

  await t.test('ignoring the proxy reaches nothing', async (t) => {
    await b.sh('mkdir /tmp/www; echo open >/tmp/www/index.html; httpd -p 3128 -h /tmp/www');
    const neighbour = `-Y off http://${await addressOf(b.sandbox)}:3128/`;
    t.same(await fetchAll(b, { neighbour }), { neighbour: 'open' }, 'the neighbour does listen');
    const tries = {
      neighbour,
      gateway: `-Y off http://${await gatewayOf(a.sandbox)}:${hostPort}/`,
      host: `-Y off http://${HOST_IP}:${hostPort}/`,
      allowed: `-Y off http://${SITE}/`,
      beyond: '-Y off http://198.51.100.130/',
      named: '-Y off http://direct.test/',
    };
    t.same(await fetchAll(a, tries), Object.fromEntries(Object.keys(tries).map((name) => [name, 'shut'])));
    t.equal(await reaches(a, 'refused.test'), '403');
    t.ok(asked.includes('a.test'));
    t.notMatch(asked.join(), /direct|refused/, 'not even DNS hears of it');
    t.notMatch((await a.sh('cat /proc/net/if_inet6')).stdout, /eth/, 'there is no IPv6');
    const [, capabilities] = /CapBnd:\s+(\w+)/.exec((await a.sh('cat /proc/self/status')).stdout);
    t.equal(
      parseInt(capabilities, 16) & (3 << 12),
      0,
      'it has neither NET_ADMIN nor NET_RAW to change its address with',
    );
  });

  await t.test('an allowed name or address opens neither a blocked range nor the proxy itself', async (t) => {
    // The firewall leaves port 53 open, so only the proxy can have refused that one.
    for (const host of ['inside.team.test', 'inside.team.test:53', '198.51.100.130', 'self.team.test'])
      t.equal(await reaches(a, host), '403', host);
    t.match(await tunnel(a, 'inside.team.test:53'), /is in a blocked range/);
  });

  await t.test('the proxy serves on while the runtime is away, and its blocks are counted once', async (t) => {
    const before = await docker('inspect', '-f', '{{.Id}}', proxyOf(h));
    const counted = async () => (await h.get('/v1/telemetry')).overall['blocks.deny_network'];
    await eventually('all so far are counted', async () => (await counted()) === 13);
    await h.stop('SIGKILL');
    t.equal(await reaches(b, 'b.test'), 'open');
    await asAgent(
      b,
      'wget -q http://$WARP_API_KEY.test/; for n in $(seq 99); do wget -q http://n$((n % 33)).test/; done',
    );
    await h.boot();
    await eventually('the rest are counted', async () => (await counted()) === 113);
    t.same([await reaches(b, 'b.test'), await reaches(a, 'a.test')], ['open', 'open']);
    t.equal(await docker('inspect', '-f', '{{.Id}}', proxyOf(h)), before);
    const shown = (await eventsOf(h, b.id, 'network_blocked')).map(({ detail }) => detail);
    t.equal(new Set(shown.map(({ target }) => target)).size, 20);
    t.has(shown, { length: 20, 0: { target: 'a.test:80', cause: 'not_allowed' }, 19: { last_shown: true } });
    t.has(shown[3], { target: '***.test:80' }, 'a secret in a name is masked');
  });

  await t.test("one run's malformed requests do not take the proxy from the others", async (t) => {
    const pid = () => docker('inspect', '-f', '{{.State.Pid}}', proxyOf(h));
    const before = await pid();
    for (const line of ['GET http://%zz@a.test/ HTTP/1.0', 'CONNECT a.test HTTP/1.1', 'GET / HTTP/1.0', 'nonsense'])
      t.match(await ask(a, `${line}\r\n\r\n`), /^HTTP\/1.1 400/, line);
    t.same([await reaches(b, 'b.test'), await pid()], ['open', before]);
  });

  await t.test('a proxy that is removed or stopped is made again, at its address', async (t) => {
    for (const command of [['rm', '--force'], ['stop']]) {
      await docker(...command, proxyOf(h));
      await eventually('the agent is served again', async () => (await reaches(a, 'a.test')) === 'open');
      t.equal(await reaches(a, 'b.test'), '403');
    }
  });

  await t.test('checks are cut off in the turn and after the exit, and the verdict says how', async (t) => {
    const expecting = (id, args, word) => ({ id, command: `test "$(${fetching(args)})" = ${word}` });
    const c = await start(
      h,
      ['b.test'],
      expecting('allowed', 'http://b.test/', 'open'),
      expecting('other', 'http://a.test/', '403'),
      expecting('direct', `-Y off http://${SITE}/`, 'shut'),
    );
    t.equal(await c.stop(), undefined);
    await c.sh('touch changed');
    t.equal((await c.exit()).verdict, 'passed');
    const history = await c.history();
    t.same(
      history.map(({ result, based_on }) => [result, based_on]),
      [
        ['passed', null],
        ['passed', null],
      ],
    );
    const detail = /api\.anthropic\.com:443, b\.test, operator\.test\. Requests blocked: 1\./;
    t.match((await c.standing()).rules, [{ rule: 'deny_network', enforced_by: ['container'], detail }]);
    t.equal((await b.exit()).verdict, 'passed');
  });

  await t.test('rules that went missing are put back, and the run that was there is blocked', async (t) => {
    run(`sh docker/firewall.sh remove ozo-${h.server.instance}`);
    await eventually('the agent is served again', async () => (await reaches(a, 'a.test')) === 'open');
    t.equal((await a.exit()).verdict, 'blocked');
    t.match((await a.standing()).rules, [{ enforced_by: [], detail: /rules went missing/ }]);
  });

  await t.test('after a restart of the engine, runs are served again', async (t) => {
    await stopEngine();
    await startEngine({ 'live-restore': true });
    const d = await start(h, ['a.test']);
    t.same([await reaches(d, 'a.test'), await reaches(d, 'b.test')], ['open', '403']);
    await stopEngine();
    await startEngine();
    t.equal(await reaches(d, 'a.test'), 'open', 'with live-restore, so is one that was running');
    t.equal((await d.exit()).verdict, 'passed');
  });
});

await t.test("an address's next holder has none of the last one's hosts, and nothing is left", async (t) => {
  const h = await Harness.start(t, { ...base, sweep_interval: '1h', standby_ttl: '1s' });
  const first = await start(h, ['a.test']);
  const address = await addressOf(first.sandbox);
  await first.exit();
  await eventually('its sandboxes have gone', async () => (await h.objects('container', 'agent')).length === 0);
  const second = await start(h, ['b.test']);
  t.equal(await addressOf(second.sandbox), address);
  t.same([await reaches(second, 'a.test'), await reaches(second, 'b.test')], ['403', 'open']);
  await second.exit();
  t.same(await eventsOf(h, first.id, 'network_blocked'), []);
  await eventually('the proxy has gone', async () => (await h.objects('container', '-pro')).length === 0);
});

await t.test('a proxy on an older image is replaced once no agent uses it, and a burst shares it', async (t) => {
  const h = await Harness.start(t, base);
  const imageOfProxy = () => docker('inspect', '-f', '{{.Image}}', proxyOf(h));
  const agent = await start(h, ['a.test']);
  const old = await imageOfProxy();
  const draft = await docker('create', base.proxy_image, 'node');
  h.settings.proxy_image = `${PREFIX}/newer`;
  const newer = await docker('commit', draft, h.settings.proxy_image);
  await docker('rm', draft);
  await h.restart('SIGTERM');
  const run = (host) => h.run({ script: fetching('http://a.test/'), extra: { contract: offline([host]) } });
  t.same([(await run('a.test')).log.trim().split('\n').at(-1), await imageOfProxy()], ['open', old]);
  await agent.exit();
  const runs = await Promise.all(['a.test', 'b.test', 'a.test', 'b.test'].map(run));
  t.match(
    runs,
    ['open', '403', 'open', '403'].map((word) => ({ verdict: 'passed', log: new RegExp(`^${word}$`, 'm') })),
  );
  t.equal(await imageOfProxy(), newer);
});

await t.test('allowed requests go through the corporate proxy, but for NO_PROXY', async (t) => {
  const seen = [];
  const prepareRequestFunction = ({ hostname, username, password, isHttp }) => {
    seen.push(`${isHttp ? 'GET' : 'CONNECT'} ${hostname} ${username}:${password}`);
  };
  const corporate = new Server({ host: HOST_IP, port: 0, prepareRequestFunction });
  await corporate.listen();
  t.teardown(() => corporate.close(true));
  const url = `http://oz:corporate-password@${HOST_IP}:${corporate.port}`;
  const h = await Harness.start(t, base, {
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
    NO_PROXY: `${HOST_IP}, .team.test,b.test`,
  });
  const agent = await start(h, ['a.test', 'b.test', '198.51.100.130']);
  t.same([await reaches(agent, 'a.test'), await reaches(agent, 'b.test')], ['open', 'open']);
  t.same([await reaches(agent, 'operator.test'), await reaches(agent, '198.51.100.130')], ['403', '403']);
  t.match(await tunnel(agent, 'a.test:80'), /open$/);
  t.same(seen, ['GET a.test oz:corporate-password', 'CONNECT a.test oz:corporate-password']);
  const records = [await docker('inspect', proxyOf(h)), (await agent.sh('cat /tmp/env')).stdout, ...h.lines];
  t.notMatch(records.join(), /corporate-password/);
});

await t.test('a run clones and pushes through the proxy if its forge is allowed, and otherwise cannot', async (t) => {
  const own = await Harness.start(t, base);
  const forge = await shopForge(t, own);
  const options = { environment: 'shop', env: { GITHUB_ACCESS_TOKEN: forge.token } };
  const agent = await TurnTakingAgent.start(t, own, { ...options, contract: offline([new URL(forge.url).host]) });
  t.equal((await agent.shell('git push origin HEAD:refs/heads/offline')).status, 0);
  t.match(await forge.git('shop', 'branch'), 'offline');
  const { user: image } = await realisticImages();
  t.match(await own.run({ ...options, image, contract: offline([]) }), {
    outcome: 'failed',
    log: /unable to access.*403/,
  });
});

await t.test('an agent and its checks reach their own server by any of its names, and nothing more', async (t) => {
  const h = await Harness.start(t, base);
  const { user: image } = await realisticImages();
  // Unlike busybox's wget, git follows NO_PROXY. An empty list of refs is enough for it to succeed.
  const server = `require('http').createServer(({ url }, reply) => (url.startsWith('/stop') ? process.exit() : reply.end()))
    .listen(8123, '0.0.0.0', () => console.log())`;
  const command = `node -e "${server}" | {
    read -r listening
    for host in localhost 0.0.0.0 $(node -p 'os.hostname() + " " + os.networkInterfaces().eth0[0].address') a.test; do
      git ls-remote http://$host:8123/ 2>/tmp/error && printf 'open ' || grep -ow 403 /tmp/error
    done >/tmp/reached
    git ls-remote http://localhost:8123/stop 2>/dev/null
  }; cat /tmp/reached; test "$(cat /tmp/reached)" = 'open open open open 403'`;
  const run = await h.run({ image, script: command, extra: { contract: offline([], { id: 'own', command }) } });
  t.match(run, { log: /^open open open open 403$/m, verdict: 'passed' });
});
