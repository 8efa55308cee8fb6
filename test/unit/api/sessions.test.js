import { once } from 'node:events';
import { get } from 'node:http';

import t from 'tap';
import { buildServices } from '#src/server/services.js';
import { offlineApp } from '../../support/offline-app.js';

const tokens = [{ name: 'worker', scope: 'dispatch', token: 'worker' }];
const { app, db, foundation, request } = await offlineApp(t, { read_token: 'reader', tokens });
const CONSOLE = { 'x-oz-console': '1', 'sec-fetch-site': 'same-origin' };

const setCookie = async (options) => (await request('POST', '/v1/session', options)).headers['set-cookie'];
const signIn = async (token = 'admin') => (await setCookie({ token })).split(';')[0];
const withCookie = (cookie, method, url, headers, body) =>
  request(method, url, { token: null, headers: { cookie, ...headers }, body });
const reads = async (cookie) => (await withCookie(cookie, 'GET', '/v1/status')).status;
const writes = async (cookie, headers) =>
  (await withCookie(cookie, 'POST', '/oz/cancel', headers, { run_id: 'a' })).status;

await t.test('the cookie is hidden from scripts and other sites, and is Secure behind TLS', async (t) => {
  const cookie = await setCookie();
  t.match(cookie, /^oz_session_\w*=[\w-]{43}; Max-Age=604800; Path=\/; HttpOnly; SameSite=Strict$/);
  t.notMatch(JSON.stringify(db.sql('SELECT * FROM sessions').all()), /=([^;]+)/.exec(cookie)[1]);
  for (const headers of [{ 'x-forwarded-proto': 'https, http' }, { origin: 'https://oz.example' }])
    t.match(await setCookie({ headers }), '; Secure');
});

await t.test('only a token that may read can sign in, and the session has its scope', async (t) => {
  t.equal((await request('POST', '/v1/session', { token: 'wrong' })).status, 401);
  t.equal((await request('POST', '/v1/session', { token: 'worker' })).status, 403);
  t.equal((await withCookie(await signIn(), 'POST', '/v1/session', CONSOLE)).status, 401, 'no renewal by cookie');
  const reader = await signIn('reader');
  t.same([await reads(reader), await writes(reader, CONSOLE)], [200, 403]);
  t.equal(await reads(`${reader}x`), 401);
  t.equal(await reads(`other="%E0; ;=; ${reader}`), 200, "another program's odd cookie is no obstacle");
  t.equal((await request('GET', '/v1/status', { token: 'wrong', headers: { cookie: reader } })).status, 401);
});

await t.test("a write needs the console's header and its own origin", async (t) => {
  const cookie = await signIn();
  const plain = { 'x-oz-console': '1', host: 'oz.example:8080' };
  for (const [headers, status] of [
    [CONSOLE, 202],
    [{ ...plain, origin: 'http://oz.example:8080' }, 202],
    [{ ...plain, origin: 'http://front.example', 'x-forwarded-host': 'front.example' }, 202],
    [{ 'sec-fetch-site': 'same-origin' }, 403],
    [{ ...CONSOLE, 'sec-fetch-site': 'same-site' }, 403],
    [{ ...CONSOLE, 'sec-fetch-site': 'cross-site' }, 403],
    [{ ...plain, origin: 'http://oz.example:8081' }, 403],
    [{ ...plain, origin: 'null' }, 403],
    [plain, 403],
  ])
    t.equal(await writes(cookie, headers), status, JSON.stringify(headers));
  t.equal((await withCookie(cookie, 'DELETE', '/v1/session')).status, 403);
  t.equal(await reads(cookie), 200);
});

await t.test('signing out ends that session and its streams, and no other', async (t) => {
  const [cookie, other] = [await signIn(), await signIn()];
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  const [stream] = await once(get(`${url}/v1/events`, { headers: { cookie } }), 'response');
  const cut = once(stream.resume(), 'error');
  t.match((await withCookie(cookie, 'DELETE', '/v1/session', CONSOLE)).headers['set-cookie'], 'Max-Age=0');
  await cut;
  t.same([await reads(cookie), await reads(other)], [401, 200]);
});

await t.test('a session expires', async (t) => {
  const cookie = await signIn();
  db.sql('UPDATE sessions SET expires_at = ?').run(Date.now() - 1);
  t.equal(await reads(cookie), 401);
  await signIn();
  t.equal(db.sql('SELECT * FROM sessions').all().length, 1, 'and is cleared away');
});

await t.test('a session survives a restart, but not the change or removal of its token', async (t) => {
  const cookie = await signIn();
  const { name } = (await request('GET', '/v1/status')).body.caller;

  const admin = { name, scope: 'admin', token: 'admin' };
  for (const [configured, status] of [
    [[admin], 200],
    [[{ ...admin, token: 'changed' }], 401],
    [tokens, 401],
    [[admin], 401],
  ]) {
    const next = await buildServices(foundation, configured, () => '');
    t.equal((await next.app.inject({ url: '/v1/status', headers: { cookie } })).statusCode, status);
    await next.stop();
  }
});
