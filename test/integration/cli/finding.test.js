import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';
import { cli, scratch } from '../../support/run-cli.js';

t.jobs = 2;

/** The real API, with its URL and token in its data folder. Whatever it accepts stays queued. */
async function serving(t, settings) {
  const server = await offlineApp(t, settings);
  const url = await server.app.listen({ host: '127.0.0.1', port: 0 });
  writeFileSync(join(server.folder, 'url'), `${url}\n`);
  writeFileSync(join(server.folder, 'token'), 'admin\n');
  const run = (args, env) => cli(args, { env: { OZ_RUNTIME_DATA_DIR: server.folder, ...env } });
  const add = (run_id, title) => server.dispatch({ ...fixture('raw'), run_id, task: { title } });
  return { ...server, url, run, add };
}

t.test('the local token goes to the local server and to no other', async (t) => {
  const [local, other] = [await serving(t, { read_token: 'reader' }), await serving(t)];
  let reached = 0;
  other.app.server.on('request', () => reached++);
  t.has(await local.run(['runs']), { status: 0, stderr: 'No runs found.\n' });
  t.has(await local.run(['runs'], { OZ_RUNTIME_URL: `${local.url}/` }), { status: 0 });
  const elsewhere = { OZ_RUNTIME_URL: other.url, OZ_RUNTIME_CONFIG: join(local.folder, 'settings.yaml') };
  t.match(await local.run(['runs'], elsewhere), { status: 2, stderr: /Set OZ_RUNTIME_TOKEN/ });
  t.equal(reached, 0);
  t.has(await local.run(['runs'], { ...elsewhere, OZ_RUNTIME_TOKEN: 'admin' }), { status: 0 });
  t.match(await local.run(['drain'], { OZ_RUNTIME_TOKEN: 'reader' }), { status: 5, stderr: /has the read scope/ });
});

t.test('no server is exit 3, and bad usage exit 2', async (t) => {
  const env = { OZ_RUNTIME_DATA_DIR: scratch(t) };
  t.match(await cli(['wait', 'x'], { env }), { status: 3, stderr: /No server is running from/ });
  t.match(await cli(['wait', 'x', '--timeout', '30'], { env }), { status: 2, stderr: /duration with units/ });
  t.match(await cli(['cancel', ''], { env }), { status: 2, stderr: /Name a run/ });
  t.match(await cli(['log'], { env }), { status: 2, stderr: /Did you mean logs/ });
  t.match(await cli(['help', 'wait'], { env }), { status: 0, stdout: /Examples:\n {2}oz-runtime wait/ });
});

t.test('a local server that speaks TLS is known by its own certificate', async (t) => {
  const folder = scratch(t);
  const openssl = (words) => execFileSync('openssl', words.split(' '), { cwd: folder, stdio: 'ignore' });
  const fresh = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes';
  openssl(`req -x509 ${fresh} -subj /CN=ca -keyout ca.key -out ca.pem`);
  openssl(`req ${fresh} -subj /CN=oz.example -keyout key.pem -out request.pem`);
  openssl('x509 -req -in request.pem -CA ca.pem -CAkey ca.key -set_serial 1 -out cert.pem');
  const server = await serving(t, { tls_cert: join(folder, 'cert.pem'), tls_key: join(folder, 'key.pem') });
  t.has(await server.run(['runs'], { OZ_RUNTIME_CONFIG: join(server.folder, 'settings.yaml') }), { status: 0 });
  t.match(await server.run(['runs'], { OZ_RUNTIME_TLS_CERT: join(folder, 'ca.pem') }), {
    status: 1,
    stderr: /not the one in/,
  });
  t.match(await server.run(['runs']), { status: 1, stderr: /OZ_RUNTIME_TLS_CERT/ });
});

t.test('a prefix names a run if only one id starts with it, whatever the titles say', async (t) => {
  const { run, add, db } = await serving(t);
  for (const id of ['abc', 'abcd-1', 'abcd-2', 'xyz-1']) await add(id, 'Real');
  await Promise.all(Array.from({ length: 210 }, (_, index) => add(`decoy-${index}`, 'About xyz and qqq')));
  const shown = async (prefix) => JSON.parse((await run(['show', prefix, '--json'])).stdout).run_id;
  t.equal(await shown('abc'), 'abc', 'a whole id wins');
  t.equal(await shown('xyz'), 'xyz-1');
  t.match(await run(['cancel', 'abcd']), { status: 4, stderr: /More than one.*\n.*abcd-2.*\n.*abcd-1/ });
  t.match(await run(['cancel', 'qqq']), { status: 4, stderr: /no run with that id/ });
  t.same(db.sql('SELECT * FROM early_cancels').all(), [], 'a mistyped cancel does not lie in wait');
  t.match(await run(['show', 'abc', '--execution', 'none']), { status: 4, stderr: /no execution with that id/ });
  t.match(await run(['wait', 'abc', '--timeout', '50ms']), { status: 124, stdout: /^$/ });
});

t.test('runs filters and pages', async (t) => {
  const { run, add, request } = await serving(t);
  for (const id of ['a', 'b', 'c']) await add(id, `Title ${id}`);
  await request('POST', '/oz/cancel', { body: { run_id: 'b', execution_id: '' } });
  const first = JSON.parse((await run(['runs', '-n', '2', '--json'])).stdout);
  t.same(
    first.runs.map(({ run_id }) => run_id),
    ['c', 'b'],
  );
  t.match(await run(['runs', '--cursor', first.next_cursor]), {
    stdout: /^RUN +STATUS .*\na +queued #1 .* Title a\n$/,
  });
  t.has(await run(['runs', 'title', '-q', '--outcome', 'cancelled', '--since', '1h']), { stdout: 'b\n' });
  t.match(await run(['runs', '--state', 'stuck']), { status: 2, stderr: /state must be one of queued/ });
});
