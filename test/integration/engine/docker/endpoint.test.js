import { once } from 'node:events';
import http from 'node:http';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { DockerClient } from '#src/engine/docker/client.js';
import { dockerEndpoint } from '#src/engine/docker/endpoint.js';

const PEMS = { 'ca.pem': 'ca', 'cert.pem': 'cert', 'key.pem': 'key' };

t.test('DOCKER_HOST is read as the docker command reads it', async (t) => {
  const DOCKER_CERT_PATH = t.testdir(PEMS);
  for (const [env, options] of [
    [{ DOCKER_HOST: ' unix:///tmp/a.sock\n' }, { socketPath: '/tmp/a.sock' }],
    [
      { DOCKER_HOST: 'a.example', DOCKER_CERT_PATH },
      { protocol: 'http', host: 'a.example', port: 2375 },
    ],
    [
      { DOCKER_HOST: 'tcp://a.example', DOCKER_TLS_VERIFY: 'yes', DOCKER_CERT_PATH },
      { protocol: 'https', port: 2376, key: Buffer.from('key') },
    ],
    [
      { DOCKER_HOST: 'tcp://a.example:1', DOCKER_TLS: '1', DOCKER_CERT_PATH },
      { protocol: 'https', port: '1' },
    ],
  ]) {
    t.has(dockerEndpoint(env).options, options, env.DOCKER_HOST);
  }
  const DOCKER_HOST = 'tcp://a.example';
  t.throws(
    () => dockerEndpoint({ DOCKER_HOST, DOCKER_TLS_VERIFY: '1', DOCKER_CERT_PATH: `${DOCKER_CERT_PATH}/no` }),
    /no\/ca.pem.*DOCKER_CERT_PATH/,
  );
  t.throws(() => dockerEndpoint({ DOCKER_HOST: '/var/run/docker.sock' }), /must look like unix:/);
  t.throws(() => dockerEndpoint({ DOCKER_HOST: 'ssh://me@a.example' }), /Forward its socket/);
});

t.test("without DOCKER_HOST, the docker command's context says where the engine is", async (t) => {
  const DOCKER_CONFIG = t.testdir({ 'config.json': '{"currentContext":"mine"}' });
  t.match(dockerEndpoint({ DOCKER_CONFIG }).label, /^unix:.*docker.sock$/, "another machine's context is passed over");
  await docker(
    '--config',
    DOCKER_CONFIG,
    '--context',
    'default',
    'context',
    'create',
    'mine',
    '--docker',
    'host=unix:///tmp/mine.sock',
  );
  t.equal(dockerEndpoint({ DOCKER_CONFIG }).label, 'unix:///tmp/mine.sock');
  t.equal(dockerEndpoint({ DOCKER_CONFIG, DOCKER_HOST: 'unix:///tmp/a.sock' }).label, 'unix:///tmp/a.sock');
  t.throws(() => dockerEndpoint({ DOCKER_CONFIG, DOCKER_CONTEXT: 'other' }), /no such context/);
});

t.test('a call over TCP arrives with its query whole', async (t) => {
  const server = http.createServer((request, response) => response.end(JSON.stringify(request.url)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const client = new DockerClient(dockerEndpoint({ DOCKER_HOST: `tcp://127.0.0.1:${server.address().port}` }));
  t.equal(
    await client.json('GET', '/images/a:1/json', { query: { b: { c: 1 } } }),
    '/images/a:1/json?b=%7B%22c%22%3A1%7D',
  );
});
