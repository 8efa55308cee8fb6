import { createServer } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import Docker from 'dockerode';
import pLimit from 'p-limit';

// The baseline: the engine calls of Warp's own Docker backend, then a second container to report. It records nothing.

const { pull = false, network, concurrency = 8, reports = true } = JSON.parse(process.argv[2]);
const docker = new Docker();
const limit = pLimit(concurrency);
/** The runs and removals under way, which a stop waits for. */
const work = [];
const orNothing = (error) => (error.statusCode === 404 ? undefined : Promise.reject(error));
const create = (config) => docker.createContainer({ _query: {}, _body: config });

async function ensureImage(name) {
  if (!pull && (await docker.getImage(name).inspect().catch(orNothing))) return;
  await text(await docker.pull(name));
  await docker.getImage(name).inspect();
}

async function unpack(image, volume) {
  await docker.createVolume({ Name: volume });
  const source = await create({ Image: image, Cmd: ['true'] });
  const target = await create({
    Image: image,
    User: 'root',
    Entrypoint: ['/bin/sh', '-c', 'tar -x -C /target'],
    OpenStdin: true,
    StdinOnce: true,
    HostConfig: { Binds: [`${volume}:/target`] },
  });
  const attach = {
    method: 'POST',
    path: `/containers/${target.id}/attach?stream=1&stdin=1&`,
    options: {},
    file: Buffer.alloc(0),
  };
  const input = await new Promise((resolve, reject) =>
    docker.modem.dial(
      { ...attach, isStream: true, hijack: true, openStdin: true, statusCodes: { 200: true } },
      (error, socket) => (error ? reject(error) : resolve(socket)),
    ),
  );
  await target.start();
  await pipeline(await source.export(), input);
  await target.wait();
  work.push(source.remove(), target.remove());
}

async function bindFor({ image, mount_path }) {
  await ensureImage(image);
  const volume = `plain-${(await docker.getImage(image).inspect()).Id.slice(7, 23)}`;
  if (!(await docker.getVolume(volume).inspect().catch(orNothing))) await unpack(image, volume);
  return `${volume}:${mount_path}:ro`;
}

async function run({ run_id, docker_image, sidecars, base_args, env }) {
  await ensureImage(docker_image);
  const Binds = [];
  for (const sidecar of sidecars) Binds.push(await bindFor(sidecar));
  const Env = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const runToEnd = async (Cmd) => {
    const container = await create({
      Image: docker_image,
      Cmd,
      Env,
      WorkingDir: '/workspace',
      HostConfig: { Binds, NetworkMode: network },
    });
    await container.start();
    await container.wait();
    // Not waited for, to keep the baseline's report as early as it can be.
    work.push(container.remove());
  };
  await runToEnd(['/agent/entrypoint.sh', ...base_args]);
  if (!reports) return;
  await runToEnd([
    'env',
    'HOME=/tmp',
    '/agent/opt/warpdotdev/oz-stable/oz',
    'harness-support',
    '--run-id',
    run_id,
    'report-shutdown',
  ]);
}

const server = createServer(async (request, response) => {
  const payload = await json(request);
  response.writeHead(202).end();
  work.push(limit(() => run(payload)));
});
process.on('SIGTERM', async () => {
  while (work.length > 0) await work.pop();
  process.exit();
});
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
