import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { request as forward } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import t from 'tap';
import tar from 'tar-stream';
import { parse } from 'yaml';
import { docker, standInFile } from '#src/demo/images.js';
import { StandInForge } from '#src/demo/stand-in-forge.js';
import { librariesOf } from '#src/demo/task-image.js';
import { Harness } from '../../support/harness.js';
import { PREFIX, realisticImages } from '../../support/images.js';

const { HOST_IP, RIG } = process.env;
const folder = mkdtempSync(join(RIG, 'ca-'));
const read = (name) => readFileSync(join(folder, name), 'utf8');

/** Makes a CA in `NAME.pem`, and returns a key and a certificate that it has signed for this machine. */
function certificateFrom(name) {
  const make = (words) => {
    const common = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2';
    execFileSync('openssl', `${common} ${words}`.split(' '), { cwd: folder, stdio: 'ignore' });
  };
  make(`-subj /CN=${name} -keyout ${name}.key -out ${name}.pem`);
  const extensions = `-addext subjectAltName=IP:${HOST_IP} -addext basicConstraints=CA:FALSE`;
  make(`-subj /CN=server -CA ${name}.pem -CAkey ${name}.key ${extensions} -keyout server.key -out server.pem`);
  return { key: read('server.key'), cert: read('server.pem') };
}

/** Follows the manual, with the host's paths moved into this test's folder. Returns the settings that it gives. */
function followRecipe() {
  const manual = readFileSync(new URL('../../../docs/settings.md', import.meta.url), 'utf8');
  const section = manual.split(/^## /m).find((text) => text.startsWith('A proxy and a private CA'));
  const [, commands, settings] = /```sh\n(.*?)```.*?```yaml\n(.*?)```/s.exec(section);
  const onHost = (text) => text.replaceAll(/\/etc\/(corp|ssl\/certs)\//g, `${folder}/`);
  execFileSync('sh', ['-ec', `umask 077\n${onHost(commands)}`]);
  const { environment, volumes } = parse(settings);
  return { environment, volumes: volumes.map((volume) => volume.replace(/^[^:]+/, onHost)) };
}

/** The realistic image with curl, and with the CLI on its PATH, so that the reporter is made from it too. */
async function imageWithCurl() {
  const curl = execFileSync('sh', ['-c', 'command -v curl'], { encoding: 'utf8' }).trim();
  const pack = tar.pack();
  pack.entry({ name: 'usr/bin/oz', mode: 0o755 }, standInFile('oz'));
  pack.entry({ name: 'usr/bin/curl', mode: 0o755 }, readFileSync(curl));
  for (const path of librariesOf([curl])) pack.entry({ name: path.slice(1), mode: 0o755 }, readFileSync(path));
  pack.finalize();
  const container = await docker('create', (await realisticImages()).user, 'true');
  execFileSync('docker', ['cp', '-', `${container}:/`], { input: await buffer(pack) });
  await docker('commit', container, `${PREFIX}/curl:latest`);
  await docker('rm', container);
  return `${PREFIX}/curl:latest`;
}

const certificates = {
  private: certificateFrom('ca'),
  public: certificateFrom('public'),
  unknown: certificateFrom('unknown'),
};
// No public CA signs for a test, so one of its own stands in the host's list of them.
writeFileSync(join(folder, 'ca-certificates.crt'), read('public.pem'));

const [h, image, forge] = await Promise.all([
  Harness.start(t, followRecipe(), { NODE_EXTRA_CA_CERTS: join(folder, 'ca.pem') }),
  imageWithCurl(),
  new StandInForge().listen(HOST_IP),
]);
t.teardown(() => forge.close());
await forge.create('shop', { 'README.md': 'cloned\n' });

/** Serves a page, a package, the forge and Warp over HTTPS, and returns the URL. */
async function serve(certificate) {
  const server = createServer(certificate, (request, response) => {
    const { url, method, headers } = request;
    if (url === '/page') return response.end('fetched');
    if (url === '/parcel') {
      const versions = { '1.2.3': { name: 'parcel', version: '1.2.3' } };
      return response.end(JSON.stringify({ name: 'parcel', 'dist-tags': { latest: '1.2.3' }, versions }));
    }
    const target = url.startsWith('/shop.git/') ? forge.url : h.warp.url;
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    request.pipe(forward(target + url, { method, headers }, relay).on('error', () => response.destroy()));
  });
  await once(server.listen(0, HOST_IP), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return `https://${HOST_IP}:${server.address().port}`;
}

const warpUrl = await serve(certificates.private);

/** Runs each program against a server, in a run whose Warp has the private CA. */
async function runAgainst(certificate) {
  const url = await serve(certificate);
  const script = `
    echo "curl: $(curl -sS ${url}/page 2>&1)"
    echo "git: $(git clone -q ${url.replace('//', '//x-access-token:$FORGE_TOKEN@')}/shop.git 2>&1 && cat shop/README.md)"
    echo "node: $(node -e 'fetch("${url}/page").then((r) => r.text(), (e) => e.cause.code).then(console.log)')"
    echo "npm: $(npm view parcel version --registry ${url} --fetch-retries 0 2>&1)"
    echo "python: $REQUESTS_CA_BUNDLE"`;
  return h.run({ image, agentImage: undefined, warpUrl, script, env: { FORGE_TOKEN: forge.token } });
}

for (const kind of ['private', 'public']) {
  await t.test(`curl, git, Node and npm trust a ${kind} CA, and the reporter reaches Warp`, async (t) => {
    const run = await runAgainst(certificates[kind]);
    t.match(run.log, 'curl: fetched\ngit: cloned\nnode: fetched\nnpm: 1.2.3\npython: /etc/corp/bundle.pem\n');
    t.hasStrict(run, { outcome: 'completed', report: { via: 'cli' } });
    t.strictSame(h.reports(run.run_id), [{}]);
  });
}

await t.test('each of them still refuses a CA that is in neither list', async (t) => {
  const { log } = await runAgainst(certificates.unknown);
  for (const program of ['curl', 'git', 'node', 'npm'])
    t.match(log, new RegExp(`^${program}: .*(certificate|UNABLE_TO_VERIFY)`, 'm'), program);
});
