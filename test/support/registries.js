import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import split from 'split2';
import { docker } from '#src/demo/images.js';

/** Its JSON has both of the characters in which base64 and its URL form differ. */
export const LOGIN = { username: 'robot', password: 'pass:word>>>???' };
const HTPASSWD = 'robot:$2y$04$WCbSXXjCUooIATqA97ZO2eQM9na4e4IeudXunGoEbKryXnGj/Ofoa\n';

/** A real registry that wants `LOGIN`. Gives its host and port. */
export async function privateRegistry(t) {
  const folder = mkdtempSync(join(process.env.RIG, 'private-'));
  t.teardown(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'htpasswd'), HTPASSWD);
  const config = join(folder, 'config.yml');
  const auth = { htpasswd: { realm: 'test', path: join(folder, 'htpasswd') } };
  writeFileSync(
    config,
    JSON.stringify({ version: '0.1', storage: { inmemory: {} }, http: { addr: '127.0.0.1:0' }, auth }),
  );

  // scripts/with-docker.sh has either installed the program or pulled its image.
  const inContainer = [
    'docker',
    'run',
    '--rm',
    '--init',
    '--network',
    'host',
    '-v',
    `${folder}:${folder}:ro,z`,
    'registry:2',
  ];
  const [program, ...args] = spawnSync('docker-registry', ['--version']).error ? inContainer : ['docker-registry'];
  const child = spawn(program, [...args, 'serve', config], { stdio: ['ignore', 'ignore', 'pipe'] });
  t.teardown(() => child.kill());
  return new Promise((resolve, reject) => {
    child.on('exit', () => reject(new Error('The registry did not start.')));
    child.stderr.pipe(split()).on('data', (line) => {
      const address = /listening on ([\d.:]+)/.exec(line)?.[1];
      if (address) resolve(address);
    });
  });
}

/**
 * Another door to the test's registry, at `host`. It answers with `status` while that is set.
 * While `toRuntime` is set, that handles the requests that are not the engine's. `fromRuntime` lists those.
 */
export async function registryFront(t) {
  const front = { status: undefined, toRuntime: undefined, fromRuntime: [] };
  const server = http.createServer((request, response) => {
    if (!/docker|containerd/.test(request.headers['user-agent'])) {
      front.fromRuntime.push(`${request.method} ${request.url}`);
      if (front.toRuntime) return front.toRuntime(response);
    }
    if (front.status) {
      const errors = [{ code: front.status === 429 ? 'TOOMANYREQUESTS' : 'DENIED', message: 'not today' }];
      return response.writeHead(front.status, { 'content-type': 'application/json' }).end(JSON.stringify({ errors }));
    }
    const { method, headers, url } = request;
    const onward = http.request(`http://${process.env.REGISTRY}${url}`, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  front.host = `127.0.0.1:${server.address().port}`;
  front.close = () => server.close().closeAllConnections();
  t.teardown(front.close);
  return front;
}

/** Moves an image from the engine to its registry, and gives its id and digest. `options` are the docker command's own. */
export async function publish(name, ...options) {
  const id = await docker('image', 'inspect', '-f', '{{.Id}}', name);
  const [digest] = /sha256:\w+/.exec(await docker(...options, 'push', name));
  await docker('rmi', name);
  return { id, digest };
}
