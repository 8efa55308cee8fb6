import { once } from 'node:events';
import { createServer } from 'node:http';
import { pino } from 'pino';
import t from 'tap';
import { RegistryUnavailable } from '#src/engine/errors.js';
import { Registries, RegistryRefused } from '#src/engine/registry/registries.js';
import { parseReference } from '#src/image-names/reference.js';

const AUTH = Buffer.from('robot:pass:word').toString('base64');
const entry = (digest, os, architecture) => ({ digest, platform: { os, architecture } });
const CONTENT = {
  'manifests/1': {},
  'manifests/sha256:index': {
    manifests: [entry('proof', 'unknown', 'unknown'), entry('amd', 'linux', 'amd64'), entry('arm', 'linux', 'arm64')],
  },
  'manifests/arm': { config: { digest: 'config' } },
  'blobs/config': { config: { Entrypoint: ['tini', '--'], Env: ['A=b'], User: 'agent' } },
};

// Docker Hub's way, which the test registry has no token service for.
const seen = [];
let outage, expiredStatus;
let ticket = 'ticket';
const server = createServer(({ method, url, headers }, response) => {
  const send = (status, body, more) => response.writeHead(status, more).end(JSON.stringify(body));
  seen.push(`${method} ${url}`);
  if (outage) return send(outage, { errors: [{ message: 'not today' }] });
  if (url.startsWith('/token'))
    return headers.authorization === `Basic ${AUTH}` ? send(200, { token: ticket }) : send(401, {});
  const challenge = { 'www-authenticate': `Bearer realm="http://${headers.host}/token",service="hub"` };
  if (!headers.authorization) return send(401, {}, challenge);
  if (headers.authorization !== `Bearer ${ticket}`)
    return send(expiredStatus, {}, expiredStatus === 401 ? challenge : {});
  send(200, CONTENT[url.replace('/v2/team/task/', '')], { 'docker-content-digest': 'sha256:index' });
});
await once(server.listen(0, '127.0.0.1'), 'listening');
t.teardown(() => server.close().closeAllConnections());

const host = `127.0.0.1:${server.address().port}`;
const reference = parseReference(`${host}/team/task:1`);
const { signal } = new AbortController();
const folder = t.testdir({ 'config.json': JSON.stringify({ auths: { [host]: { auth: AUTH } } }) });
const registries = (DOCKER_CONFIG) => new Registries([], { DOCKER_CONFIG }, pino({ level: 'silent' }));
const failure = (from) => from.digest(reference, signal).catch((error) => error);

await t.test("a tag gives its index's digest and the platform's configuration, and then costs one HEAD", async (t) => {
  const ours = registries(folder);
  t.equal(await ours.digest(reference, signal), 'sha256:index');
  t.same(await ours.describe(reference, 'sha256:index', 'linux/arm64', signal), {
    entrypoint: ['tini', '--'],
    env: ['A=b'],
    user: 'agent',
  });
  t.equal(seen[1], 'GET /token?service=hub&scope=repository%3Ateam%2Ftask%3Apull');
  seen.length = 0;
  await ours.digest(reference, signal);
  t.same(seen, ['HEAD /v2/team/task/manifests/1']);
});

await t.test('an expired token is replaced, whichever status the registry refuses it with', async (t) => {
  const ours = registries(folder);
  await ours.digest(reference, signal);
  for (expiredStatus of [400, 401, 403]) {
    ticket = `after-${expiredStatus}`;
    t.equal(await ours.digest(reference, signal), 'sha256:index', `${expiredStatus}`);
  }
});

await t.test('a refusal is told from an outage, in the words of the registry', async (t) => {
  t.type(await failure(registries('/nowhere')), RegistryRefused);
  for (outage of [429, 503]) {
    const error = await failure(registries(folder));
    t.type(error, RegistryUnavailable);
    t.match(error.message, `not today (${outage})`);
  }
});
