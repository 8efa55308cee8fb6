import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { parse } from 'yaml';
import { standInPayload } from '#src/demo/payload.js';
import { eventually } from '../../support/eventually.js';
import { offlineApp } from '../../support/offline-app.js';

const { BUSYBOX } = process.env;
if (!BUSYBOX) throw new Error('This test needs busybox. Run it through scripts/with-docker.sh.');

const TOKEN = 'token-of-the-worker';
const { app, folder, request } = await offlineApp(t, { dispatch_token: TOKEN });
const runtimeUrl = await app.listen({ host: '127.0.0.1', port: 0 });

// As in the worker's image, busybox is all there is.
const bin = join(folder, 'bin');
mkdirSync(bin);
for (const name of new Set(`${execFileSync(BUSYBOX, ['--list'])}busybox`.split('\n'))) {
  symlinkSync(BUSYBOX, join(bin, name));
}
const tokenFile = join(folder, 'worker-token');
writeFileSync(tokenFile, `\uFEFF${TOKEN}\r\n`);

async function script(name, { url = runtimeUrl, env, input = '', shell = join(bin, 'sh') } = {}) {
  const child = spawn(shell, [fileURLToPath(new URL(`../../../deploy/worker/${name}.sh`, import.meta.url))], {
    env: {
      PATH: bin,
      OZ_DISPATCH_URL: `${url}/oz/dispatch`,
      OZ_CANCEL_URL: `${url}/oz/cancel`,
      OZ_DISPATCH_TOKEN_FILE: tokenFile,
      ...env,
    },
  });
  child.stdin.on('error', () => undefined).end(typeof input === 'string' ? input : JSON.stringify(input));
  const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  return { status, stderr };
}

/** A server with faults. `answer` gets the response and the number of the request. */
async function faulty(t, answer, pem) {
  const bodies = [];
  // Alpine's wget uses OpenSSL. Other builds of busybox bring their own TLS, which knows only old algorithms.
  const old = { ciphers: 'ALL:@SECLEVEL=0', sigalgs: 'RSA+SHA256:RSA+SHA1' };
  const server = pem ? createTlsServer({ key: pem, cert: pem, ...old }) : createServer();
  server.on('request', async (incoming, response) => answer(response, bodies.push(await text(incoming))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return { url: `${pem ? 'https' : 'http'}://127.0.0.1:${server.address().port}`, bodies };
}

const payload = (options) => standInPayload({ warpUrl: 'http://warp.test', image: 'task', ...options });

t.test('a run is dispatched and cancelled, whatever its text and its execution id hold', async (t) => {
  const executionId = 'a "b" \\n $(c) %s é';
  const input = payload({ title: 'Füx `it` 100%s \\n 🙂', prompt: 'é'.repeat(300_000), executionId });
  t.same(await script('dispatch', { input }), { status: 0, stderr: '' });
  t.same(await script('dispatch', { input }), { status: 0, stderr: '' }, 'a repeat is a success');
  t.has((await request('GET', `/v1/runs/${input.run_id}`)).body, { title: input.task.title, state: 'queued' });

  const env = {
    OZ_RUN_ID: input.run_id,
    OZ_EXECUTION_ID: executionId,
    OZ_DISPATCH_TOKEN_FILE: '',
    OZ_DISPATCH_AUTH_HEADER: `Bearer ${TOKEN}`,
  };
  t.same(await script('cancel', { env }), { status: 0, stderr: '' });
  const { events } = (await request('GET', `/v1/runs/${input.run_id}/events`)).body;
  t.match(events.map(({ type }) => type).join(), /stop_requested|ended/);
});

for (const shell of [join(bin, 'sh'), '/bin/dash', '/bin/bash']) {
  t.test(`${basename(shell)} sends every byte in a UTF-8 locale`, { skip: !existsSync(shell) }, async (t) => {
    const seen = [];
    const { url, bodies } = await faulty(t, (response) => {
      seen.push(response.req.headers.authorization);
      response.end();
    });
    const [input, plainFile] = ['{"é":"🙂 %s \\n"}', join(t.testdir({ token: TOKEN }), 'token')];
    for (const file of [tokenFile, plainFile]) {
      const env = { LC_ALL: 'C.UTF-8', OZ_DISPATCH_TOKEN_FILE: file };
      t.same(await script('dispatch', { url, input, shell, env }), { status: 0, stderr: '' });
    }
    t.same([bodies, seen], [Array(2).fill(input), Array(2).fill(`Bearer ${TOKEN}`)]);
  });
}

t.test("the request is sent although nc takes descriptors 3 and 4, as Alpine's does", async (t) => {
  const { url, bodies } = await faulty(t, (response) => response.end());
  const alpine = mkdtempSync(join(folder, 'alpine-'));
  writeFileSync(join(alpine, 'busybox'), `#!/bin/sh\nexec ${join(bin, 'busybox')} "$@" 3<&- 4<&-`, { mode: 0o755 });
  const env = { PATH: `${alpine}:${bin}`, OZ_DISPATCH_TIMEOUT_SECS: '5' };
  t.same(await script('dispatch', { url, env, input: '{}', shell: '/bin/sh' }), { status: 0, stderr: '' });
  t.same(bodies, ['{}']);
});

t.test("a refusal exits 1 with the server's words", async (t) => {
  const invalid = await script('dispatch', { input: { ...payload(), base_args: 7 } });
  t.match(invalid, { status: 1, stderr: /^dispatch.sh: \S+ answered 400: .*base_args/ });
  const env = { OZ_DISPATCH_TOKEN_FILE: '', OZ_DISPATCH_AUTH_HEADER: 'Bearer wrong' };
  // The answer comes while the body is still being sent, so what happens depends on timing.
  for (let round = 0; round < 10; round++) {
    const stranger = await script('dispatch', { input: payload({ prompt: 'x'.repeat(500_000) }), env });
    t.match(stranger, { status: 1, stderr: /^dispatch.sh: \S+ answered 401: .*not one of this runtime's/ });
  }
});

t.test('a cut connection and a 5xx are tried again with the same body, and a 4xx is not', async (t) => {
  const { url, bodies } = await faulty(t, (response, nth) =>
    nth === 1 ? response.destroy() : response.writeHead(nth === 2 ? 503 : 403).end('no\x1b[2J'),
  );
  const result = await script('dispatch', { url, input: '{"é":1}' });
  t.same(result, { status: 1, stderr: `dispatch.sh: ${url}/oz/dispatch answered 403: no[2J\n` });
  t.same(bodies, Array(3).fill('{"é":1}'));
});

t.test('a frozen server is given up on, whether or not the body fits in the connection', async (t) => {
  const sockets = [];
  const frozen = createTcpServer({ pauseOnConnect: true }, (socket) => sockets.push(socket)).listen(0, '127.0.0.1');
  await once(frozen, 'listening');
  t.teardown(() => [frozen.close(), sockets.map((socket) => socket.destroy())]);
  const options = { url: `http://127.0.0.1:${frozen.address().port}`, env: { OZ_DISPATCH_TIMEOUT_SECS: '1' } };
  for (const input of ['{}', 'x'.repeat(7_000_000)]) {
    const result = await script('dispatch', { ...options, input });
    t.match(result, { status: 1, stderr: /gave up after 1 s.* does not answer/ });
  }
});

t.test('an https URL works too', async (t) => {
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout - -out -'.split(' ');
  const pem = execFileSync('openssl', request, { stdio: ['ignore', 'pipe', 'ignore'] });
  const statuses = [503, 202, 401];
  const { url, bodies } = await faulty(t, (response, nth) => response.writeHead(statuses[nth - 1]).end(), pem);
  t.same(await script('dispatch', { url, input: '{"é":1}' }), { status: 0, stderr: '' });
  t.match(await script('dispatch', { url, input: '{"é":1}' }), { status: 1, stderr: /answered 401/ });
  t.same(bodies, Array(3).fill('{"é":1}'));
});

t.test("neither the payload nor the token is in any process's arguments or environment", async (t) => {
  const input = payload();
  let seen;
  const read = (path) => {
    try {
      return readFileSync(path, 'latin1');
    } catch {
      return ''; // The process has ended.
    }
  };
  const tree = (pid) => [pid, ...read(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean).flatMap(tree)];
  const { url } = await faulty(t, (response) => {
    seen = tree(process.pid).map((pid) => read(`/proc/${pid}/cmdline`) + read(`/proc/${pid}/environ`));
    response.end();
  });
  t.equal((await script('dispatch', { url, input, env: { body: 'inherited' } })).status, 0);
  t.match(seen.join(), 'dispatch.sh');
  t.notMatch(seen.join(), input.env.WARP_API_KEY);
  t.notMatch(seen.join(), TOKEN);
});

t.test('a wrong set-up exits 2 and names the variable', async (t) => {
  for (const [name, env, stderr] of [
    ['dispatch', { OZ_DISPATCH_URL: '' }, /OZ_DISPATCH_URL is not set/],
    ['cancel', { OZ_CANCEL_URL: ' ' }, /OZ_CANCEL_URL is not set/],
    ['dispatch', { OZ_DISPATCH_URL: '127.0.0.1:1/oz/dispatch' }, /OZ_DISPATCH_URL must be an http/],
    ['dispatch', { OZ_DISPATCH_URL: 'http://a:b@127.0.0.1:1/' }, /OZ_DISPATCH_URL must hold no credentials/],
    ['dispatch', { OZ_DISPATCH_TIMEOUT_SECS: '30s' }, /OZ_DISPATCH_TIMEOUT_SECS must be a number/],
    ['dispatch', { OZ_DISPATCH_TOKEN_FILE: join(folder, 'absent') }, /cannot read OZ_DISPATCH_TOKEN_FILE/],
  ]) {
    t.match(await script(name, { env }), { status: 2, stderr });
  }
});

t.test('when the worker kills a dispatch to cancel its task, nothing is sent afterwards', async (t) => {
  const { url, bodies } = await faulty(t, (response) => response.writeHead(503).end());
  // This busybox connects late, as one does while the runtime's container is being replaced.
  const late = mkdtempSync(join(folder, 'late-'));
  const wrapper = `#!/bin/sh
    [ "$1" != nc ] || { : >${late}/connecting; sleep 0.5; }
    ${join(bin, 'busybox')} "$@"
    [ "$1" != nc ] || : >${late}/done`;
  writeFileSync(join(late, 'busybox'), wrapper, { mode: 0o755 });
  // Some builds of busybox's own shell would run nc without a look at the PATH.
  symlinkSync('/bin/sh', join(late, 'sh'));
  const scripts = fileURLToPath(new URL('../../../deploy/worker', import.meta.url));
  const { dispatch_command } = parse(readFileSync(join(scripts, 'worker.yaml'), 'utf8')).backend.command;
  const env = { PATH: `${late}:${bin}`, OZ_DISPATCH_URL: `${url}/oz/dispatch`, OZ_DISPATCH_TOKEN_FILE: tokenFile };
  const child = spawn('/bin/sh', ['-c', dispatch_command.replace('/opt/oz', scripts)], { env });
  child.stdin.end(JSON.stringify(payload()));
  await eventually('it is connecting', () => existsSync(join(late, 'connecting')));
  child.kill('SIGKILL');
  await eventually('the connection is over', () => existsSync(join(late, 'done')));
  await text(child.stderr);
  t.strictSame(bodies, []);
});
