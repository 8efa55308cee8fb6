import t from 'tap';
import { allowList, upstreamFault, corporateProxyOf, useProxy } from '#src/contracts/network/allow-list.js';
import { probeFault } from '#src/contracts/network/probe-result.js';
import { runScript } from '#src/engine/docker/firewall/script.js';
import { canonicalHost, forbidding, isAllowed, isExcepted } from '#src/proxy/hosts.js';

const target = (host, port = 443) => ({ host: canonicalHost(host), port });

t.test('a pattern allows its own host and ports, however they are spelt, and no others', async (t) => {
  const allow = ['Example.com', '*.team.test', 'git.test:8443', '203.0.113.7', '*.113.9'];
  for (const [host, port, allowed] of [
    ['example.com', 443, true],
    ['EXAMPLE.com.', 80, true],
    ['example.com', 22, false],
    ['www.example.com', 443, false],
    ['notexample.com', 443, false],
    ['example.com.other.test', 443, false],
    ['a.b.team.test', 443, true],
    ['team.test', 443, false],
    ['myteam.test', 443, false],
    ['git.test', 8443, true],
    ['git.test', 443, false],
    ['0xcb.0.113.7', 443, true],
    ['203.0.113.9', 443, false],
  ]) {
    t.equal(isAllowed(allow, target(host, port)), allowed, `${host}:${port}`);
  }
});

t.test('blocked ranges and loopback are forbidden in every spelling', async (t) => {
  const isForbidden = forbidding(['198.51.100.0/24', '203.0.113.5']);
  for (const host of [
    '198.51.100.9',
    '3325256713',
    '[::ffff:198.51.100.9]',
    '203.0.113.5',
    '127.1',
    '0',
    '[::1]',
    '[::]',
  ])
    t.ok(isForbidden(canonicalHost(host)), host);
  for (const host of ['203.0.113.6', '[2001:db8::1]']) t.notOk(isForbidden(canonicalHost(host)), host);
});

t.test("the corporate proxy is the operator's for runs, or else the server's own", async (t) => {
  const own = { HTTPS_PROXY: ' proxy.test:8080 ', NO_PROXY: '.corp.test, 10.0.0.0/8,git.test:8443,bad/x' };
  const { http, https, except } = corporateProxyOf({}, own);
  t.same([http, https], [undefined, 'http://proxy.test:8080']);
  t.equal(corporateProxyOf({ http_proxy: 'http://runs.test' }, own).https, 'http://runs.test');
  const hosts = ['corp.test', 'a.corp.test', '10.1.2.3', 'xcorp.test', 'git.test', '203.0.113.1'];
  t.same(
    hosts.filter((host) => isExcepted(except, target(host))),
    hosts.slice(0, 3),
  );
  t.equal(upstreamFault(corporateProxyOf(own)), undefined);
  t.match(upstreamFault(corporateProxyOf({ https_proxy: 'localhost:3128' })), /on loopback/);
  t.match(upstreamFault(corporateProxyOf({ https_proxy: 'http://a b' })), /not a URL/);
  t.ok(isExcepted(['*'], target('any.test')));
});

t.test("a run may reach Warp, its own harness's model API, and what was allowed", async (t) => {
  const constraints = [
    { id: 'a', hard: true, rule: 'deny_network', allow_hosts: ['Hard.test'] },
    { id: 'b', hard: false, rule: 'deny_network', allow_hosts: ['soft.test'] },
  ];
  const list = (harness, environment = {}, { env = {}, args = [] } = {}) =>
    allowList(
      {
        execution: { spec: { server_url: 'https://staging.test' } },
        harness,
        contract: { constraints },
      },
      { env: new Map(Object.entries({ ...env, ...environment })), args },
      { allowed_hosts: ['operator.test'], environment },
    );
  const warp = ['staging.test', 'app.warp.dev', 'rtc.app.warp.dev', 'sessions.app.warp.dev', 'storage.googleapis.com'];
  t.same(list('oz'), [...warp.map((host) => `${host}:443`), 'hard.test', 'operator.test']);
  t.same(list('codex').slice(5, -2), ['api.openai.com:443']);
  t.same(list('claude', { ANTHROPIC_BASE_URL: 'http://gateway.test:4000/v1' }).slice(5, -2), [
    'api.anthropic.com:443',
    'gateway.test:4000',
  ]);
  t.same(list('gemini').slice(5, -2), ['generativelanguage.googleapis.com:443']);
  const bedrock = (env) => list('claude', {}, { env: { CLAUDE_CODE_USE_BEDROCK: '1', ...env } }).slice(6, -2);
  t.same(
    bedrock({ AWS_REGION: 'eu-west-3' }),
    ['bedrock-runtime', 'bedrock', 'sts'].map((service) => `${service}.eu-west-3.amazonaws.com:443`),
  );
  t.same(bedrock({ AWS_REGION: 's3', ANTHROPIC_BEDROCK_BASE_URL: 'https://own.test' }), [], 'a run cannot name a host');
  t.same(list('oz', {}, { args: ['--bedrock-role-region', 'us-west-2'] }).slice(5, -2), [
    'sts.us-west-2.amazonaws.com:443',
  ]);
  const env = new Map([['NO_PROXY', '*']]);
  useProxy(env, { url: 'http://proxy', ownHosts: ['box', '203.0.113.9'] });
  t.has(Object.fromEntries(env), {
    HTTPS_PROXY: 'http://proxy',
    NO_PROXY: 'localhost,.localhost,127.0.0.1,0.0.0.0,::1,box,203.0.113.9',
  });
});

t.test('a probe passes only if it reached the proxy, and tried and failed at the rest', async (t) => {
  const fault = (reached) => probeFault(JSON.stringify(reached));
  t.equal(fault({ proxy: true, neighbour: false, host: false }), undefined);
  t.match(fault({ proxy: true, neighbour: true, host: true }), { leaks: true, message: /container.*host/ });
  t.match(fault({ proxy: false, neighbour: false }), { leaks: false, message: /could not reach the proxy/ });
  t.match(fault({ proxy: true }), { message: /tried nothing/ });
});

t.test('the firewall script takes only an address and a port for a fence', async (t) => {
  for (const [args, error] of [
    [['203.0.113.2'], /one ADDRESS and one PORT/],
    [['0.0.0.0/0', '3128'], /ADDRESS must be IPv4/],
    [['203.0.113.2', '1:9'], /PORT must be a number/],
  ]) {
    t.match(await runScript(['fence', 'ozo-test', ...args]), { words: { length: 0 }, error });
  }
});
