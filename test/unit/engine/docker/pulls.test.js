import t from 'tap';
import { LaunchError, RegistryUnavailable } from '#src/engine/errors.js';
import { parseReference } from '#src/image-names/reference.js';
import { faults } from '../../../support/engine-proxy.js';
import { fakeDocker, jsonLines } from '../../../support/fake-docker.js';

const PULL = /^POST \/images\/create/;
const { proxy, engine } = await fakeDocker(t, { env: { DOCKER_CONFIG: t.testdir() } });

function pull(name, fault, progress = () => undefined) {
  proxy.on(PULL, fault);
  return engine.images.pull(parseReference(name), progress, new AbortController().signal).catch((error) => error);
}

t.test("a pull names one tag or digest, and the engine's platform", async (t) => {
  const digest = `sha256:${'a'.repeat(64)}`;
  await pull('ubuntu', faults.reply(200));
  t.equal(proxy.calls.at(-1), 'POST /images/create?fromImage=docker.io/library/ubuntu&tag=latest&platform=linux/amd64');
  await pull(`localhost:5000/a:1@${digest}`, faults.reply(200));
  t.match(proxy.calls.at(-1), `fromImage=localhost:5000/a&tag=${digest}&`);
});

t.test("an error inside a 200 fails the pull with the engine's words", async (t) => {
  for (const line of [{ error: 'no space left on device' }, { error: '', errorDetail: { message: 'no space left' } }]) {
    const error = await pull(
      'a',
      faults.reply(200, `${jsonLines({ status: 'Pulling' })}noise\n${JSON.stringify(line)}`),
    );
    t.equal(error.constructor, LaunchError);
    t.match(error, { reason: 'image_pull', message: /: no space left/, hint: /Free some space/ });
  }
  const cut = await pull('a', ({ response, drop }) => response.write(jsonLines({ status: 'Pulling' }), drop));
  t.match(cut.message, /was cut/);
});

t.test('an outage is told from a refusal, whatever the image is called', async (t) => {
  for (const [name, status, message, outage] of [
    ['a:2', 500, 'error parsing HTTP 429 response body: invalid character', true],
    ['a:5', 500, 'received unexpected HTTP status: 502 Bad Gateway', true],
    ['e:t', 500, 'Get "https://a.example/v2/": dial tcp: lookup a.example: no such host', true],
    ['a', 500, 'unexpected status from HEAD request to https://a.example/v2/a/manifests/1: 504 Gateway Time-out', true],
    ['a', 429, 'error from registry: slow down', true],
    ['a', 503, 'error from registry: under maintenance', true],
    ['timeout', 404, 'pull access denied for timeout, repository does not exist', false],
    ['a.example/b:timeout', 404, 'manifest for a.example/b:timeout not found: manifest unknown', false],
    ['a.example/b/eof', 500, 'Head "https://a.example/v2/b/eof/manifests/latest": unauthorized', false],
    ['a', 401, 'error from registry: authentication required', false],
    ['a', 500, 'Get "https://a.example/v2/": x509: certificate signed by unknown authority', false],
  ]) {
    const error = await pull(name, faults.reply(status, { message }));
    t.equal(error.constructor, outage ? RegistryUnavailable : LaunchError, message);
    t.ok(error.message.endsWith(message));
  }
});

t.test('progress is only what is new, and is whole only when every layer has come', async (t) => {
  const at = (id, status, current, total) => ({ id, status, progressDetail: { current, total } });
  const stuck = at('a', 'Downloading', 5, 10);
  const messages = [at('a', 'Pulling fs layer'), at('b', 'Pulling fs layer'), stuck, stuck, stuck];
  messages.push(at('a', 'Download complete'), at('b', 'Already exists'));
  const seen = [];
  await pull('a', faults.reply(200, jsonLines(...messages)), ({ done, total }) => seen.push(`${done}/${total}`));
  t.same(seen, ['0/1', '0/2', '5/11', '10/11', '11/11']);
});

t.test("forgetting a pulled digest never takes someone's tag with it", async (t) => {
  const pulledAs = `a.example/b@sha256:${'a'.repeat(64)}`;
  for (const [RepoTags, deletes] of [
    [[pulledAs, 'a.example/b:mine'], 0],
    [[pulledAs], 1],
  ]) {
    proxy.on(/^GET \/images/, faults.reply(200, { Id: 'sha256:1', RepoTags }));
    t.ok(await engine.images.forget('sha256:1', pulledAs));
    t.equal(proxy.count(/^DELETE/), deletes);
  }
});

t.test("Docker 29's images, which leave out what is empty, are read", async (t) => {
  const find = (status, body) => (proxy.on(/^GET \/images/, faults.reply(status, body)), engine.images.find('a'));
  const image = { Id: 'sha256:1', Os: 'linux', Architecture: 'amd64', Config: {} };
  t.strictSame(await find(200, image), { id: 'sha256:1', entrypoint: [], env: [], user: '', volumes: [] });
  t.equal(await find(200, { Id: 'sha256:1', Os: '', Architecture: '', Config: null }), undefined, 'a bare name');
  await t.rejects(find(500, { message: 'content missing' }), { reason: 'image_pull', message: /content missing/ });
});
