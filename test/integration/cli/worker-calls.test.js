import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import t from 'tap';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';
import { cli } from '../../support/run-cli.js';

t.jobs = 2;
const payload = JSON.stringify(fixture('raw'));

/** A server that gives these answers in turn, and then the last for ever. */
async function faulty(t, ...answers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const answer = answers[Math.min(requests.length, answers.length - 1)];
    requests.push({ url: request.url, headers: request.headers, body: String(await buffer(request)) });
    if (answer === 'reset') request.socket.destroy();
    else if (answer !== 'hang') response.writeHead(answer, { location: '/elsewhere' }).end('\x1b]0;title\x07words');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${server.address().port}/` };
}

const dispatch = (url, env, input = payload) => cli(['dispatch'], { input, env: { OZ_DISPATCH_URL: url, ...env } });

t.test('the real API takes a dispatch, its repeat and its cancel, and says why it refuses', async (t) => {
  const { app, request } = await offlineApp(t, { dispatch_token: 'worker' });
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  const env = { OZ_DISPATCH_AUTH_HEADER: 'Bearer worker\r' };
  const { run_id, execution_id } = fixture('raw');
  const send = (input, more) => dispatch(`${url}/oz/dispatch`, { ...env, ...more }, input);

  for (const what of ['first', 'repeat']) t.has(await send(payload), { status: 0, stdout: '', stderr: '' }, what);
  const cancel = { ...env, OZ_CANCEL_URL: `${url}/oz/cancel`, OZ_RUN_ID: run_id, OZ_EXECUTION_ID: execution_id };
  t.has(await cli(['cancel'], { env: cancel }), { status: 0 });
  const { body } = await request('GET', `/v1/runs/${run_id}`);
  t.match(
    body,
    { outcome: 'cancelled', owner: /:/, executions: { length: 1 } },
    'with the owner, which dispatch.py drops',
  );

  t.match(await send('{"run_id": '), { status: 1, stderr: /400: .*JSON/ });
  t.match(await send(''), { status: 1, stderr: /Standard input is empty/ });
  t.match(await send(JSON.stringify({ pad: 'x'.repeat(9 * 2 ** 20) })), { status: 1, stderr: /413: .*8 MiB/ });
  const refused = await send(payload, { OZ_DISPATCH_AUTH_HEADER: 'Bearer stale-token' });
  t.match(refused, { status: 1, stderr: /401: .*OZ_DISPATCH_AUTH_HEADER/ });
  t.notMatch(refused.stderr, 'stale-token');
});

t.test('a missing URL is exit 2, and other mistakes exit 1', async (t) => {
  t.match(await cli(['dispatch']), { status: 2, stderr: /OZ_DISPATCH_URL must be set/ });
  t.match(await cli(['cancel']), { status: 2, stderr: /OZ_CANCEL_URL must be set.*cancel RUN/ });
  t.match(await dispatch('localhost:8080'), { status: 1, stderr: /must start with http/ });
  t.match(await dispatch('http://127.0.0.1/', { OZ_DISPATCH_TIMEOUT_SECS: 'soon' }), {
    status: 1,
    stderr: /number of seconds/,
  });
});

t.test('the same bytes are sent again through whatever a restart causes', async (t) => {
  const { url, requests } = await faulty(t, 'reset', 502, 503, 504, 202);
  const input = '{ "unknown": 12345678901234567890, "text": "é" }';
  t.has(await dispatch(url, {}, input), { status: 0, stderr: '' });
  t.same(
    requests.map(({ body }) => body),
    Array(5).fill(input),
  );
});

t.test('a refusal or a redirect is final, and its text cannot drive the terminal', async (t) => {
  for (const status of [307, 400, 500]) {
    const { url, requests } = await faulty(t, status);
    t.has(await dispatch(url), { status: 1, stderr: `oz-runtime: ${url.slice(0, -1)} answered ${status}: words\n` });
    t.equal(requests.length, 1);
  }
});

t.test('it gives up on a silent server when its time is over', async (t) => {
  const { url } = await faulty(t, 'hang');
  t.match(await dispatch(url, { OZ_DISPATCH_TIMEOUT_SECS: '0.5' }), { status: 1, stderr: /no answer in time/ });
});

t.test("cancel retries too, and reads newer workers' variables", async (t) => {
  const { url, requests } = await faulty(t, 'reset', 202);
  const env = { OZ_CANCEL_URL: url, WARP_RUN_ID: 'r', WARP_EXECUTION_ID: 'e"1' };
  t.has(await cli(['cancel', '--force'], { env }), { status: 0 });
  t.same(JSON.parse(requests[1].body), { run_id: 'r', execution_id: 'e"1', force: true });
});

t.test("a proxy is used as by Warp's scripts, but never for loopback", async (t) => {
  const [proxy, server] = [await faulty(t, 202), await faulty(t, 202)];
  t.has(await dispatch('http://runtime.invalid/oz/dispatch', { http_proxy: proxy.url }), { status: 0 });
  t.has(await dispatch(server.url, { http_proxy: proxy.url }), { status: 0 });
  t.same(
    proxy.requests.map(({ url }) => url),
    ['http://runtime.invalid/oz/dispatch'],
  );
});

t.test('a dispatch that succeeds loads no library, and no fetch', async (t) => {
  const { url } = await faulty(t, 202);
  const spy = 'data:text/javascript,process.on("exit", () => console.log(process.moduleLoadList.join()))';
  const env = { OZ_DISPATCH_URL: url, NODE_DEBUG: 'esm' };
  const { status, stdout, stderr } = await cli(['dispatch'], { input: payload, env, node: ['--import', spy] });
  t.equal(status, 0);
  t.match(stderr, 'worker-calls.js');
  t.notMatch(stderr, /node_modules\/(?!oz-runtime)/);
  t.match(stdout, '_http_client');
  t.notMatch(stdout, 'undici');
});
