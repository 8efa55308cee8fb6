import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { buildImage, docker } from '#src/demo/images.js';
import { credentialsFor } from '#src/engine/registry/credentials.js';
import { LaunchError } from '#src/engine/errors.js';
import { parseReference } from '#src/image-names/reference.js';
import { dockerDriver } from '../../../support/docker-engine.js';
import { EngineProxy } from '../../../support/engine-proxy.js';
import { image } from '../../../support/images.js';
import { LOGIN, privateRegistry, publish } from '../../../support/registries.js';

const registry = await privateRegistry(t);
const answer = (Username, Secret) => `echo '${JSON.stringify({ Username, Secret })}'`;
const helpers = {
  good: `[ "$1 $(cat)" = "get ${registry}" ] && ${answer(LOGIN.username, LOGIN.password)}`,
  wrong: answer(LOGIN.username, 'wrong'),
  token: `[ "$(cat)" = https://index.docker.io/v1/ ] && ${answer('<token>', 'identity')}`,
  empty: 'echo credentials not found in native keychain; exit 1',
  broken: `echo '${LOGIN.password}'; echo '${LOGIN.password}' >&2; exit 1`,
};
const folder = t.testdir();
for (const [name, script] of Object.entries(helpers)) {
  writeFileSync(join(folder, `docker-credential-${name}`), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}
const file = join(folder, 'config.json');
const configure = (config) => writeFileSync(file, typeof config === 'string' ? config : JSON.stringify(config));
const auth = (text = `${LOGIN.username}:${LOGIN.password}`) => ({ auth: Buffer.from(text).toString('base64') });

const proxy = await EngineProxy.start(t);
const env = { DOCKER_CONFIG: folder, PATH: `${folder}:${process.env.PATH}` };
const { engine } = await dockerDriver(t, { env: { ...env, ...proxy.env } });
const pull = (name) => engine.images.pull(parseReference(name), () => undefined, new AbortController().signal);

const small = { busybox: false, files: { a: 'a' } };
const [closed, open] = [await buildImage(`${registry}/closed:1`, small), await image('open', small)];
configure({ auths: { [registry]: auth() } });
await Promise.all([publish(closed, '--config', folder), publish(open)]);

await t.test('a private image is pulled with a login from any place where docker keeps one', async (t) => {
  for (const [place, config] of Object.entries({
    auths: { auths: { [registry]: auth() } },
    'auths under a URL, encoded with a newline': {
      auths: { [`https://${registry}/v2/`]: auth(`robot:${LOGIN.password}\n`) },
    },
    'auths in plain fields': { auths: { [registry]: LOGIN } },
    'a file with a BOM and CRLF': `\ufeff{\r\n"auths": ${JSON.stringify({ [registry]: auth() })}\r\n}\r\n`,
    credsStore: { credsStore: 'good', auths: { [registry]: {} } },
    'credHelpers, before the rest': {
      credHelpers: { [registry]: 'good' },
      credsStore: 'wrong',
      auths: { [registry]: auth('a:b') },
    },
    'auths, when the store has none': { credsStore: 'empty', auths: { [registry]: auth() } },
  })) {
    configure(config);
    await pull(closed);
    t.ok(await engine.images.find(closed), place);
    await docker('rmi', closed);
  }
  t.same(engine.warnings, []);
});

await t.test('a missing or wrong login is a refusal, never an outage that a cached image could cover', async (t) => {
  for (const config of [
    {},
    { credsStore: 'wrong' },
    { auths: { 'a.example': auth() }, credHelpers: { 'a.example': 'good' } },
  ]) {
    configure(config);
    const error = await pull(closed).catch((error) => error);
    t.equal(error.constructor, LaunchError);
    t.match(error, { message: /auth/, hint: /has a login for this registry/ });
  }
});

await t.test('a broken helper or file leaves public images working, with a warning and no secret', async (t) => {
  for (const [config, warning] of [
    [{ credsStore: 'desktop-that-is-not-installed' }, /ENOENT.*helper failed/],
    [{ credsStore: 'broken' }, /helper failed/],
    [`{"auths": ${LOGIN.password}`, /not valid JSON/],
    [{ auths: { [process.env.REGISTRY]: auth('no colon') } }, /not USER:PASSWORD/],
  ]) {
    configure(config);
    await pull(open);
    t.match(engine.warnings.at(-1), warning);
  }
  // Compose makes a folder of a file that it cannot find.
  rmSync(file);
  mkdirSync(file);
  await pull(open);
  t.match(engine.warnings.at(-1), /EISDIR/);
  rmSync(file, { recursive: true });
  t.notMatch([...engine.warnings, ...proxy.calls].join(), /pass:word|robot/);
});

await t.test("Docker Hub's login is found under its own key", async (t) => {
  const serveraddress = 'https://index.docker.io/v1/';
  configure({ auths: { [`${serveraddress}access-token`]: auth('a:b'), [serveraddress]: auth() } });
  t.same(await credentialsFor('docker.io', env), { ...LOGIN, serveraddress });
  configure({ credHelpers: { 'index.docker.io': 'token' } });
  t.same(await credentialsFor('docker.io', env), { identitytoken: 'identity', serveraddress });
});
