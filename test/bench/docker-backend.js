import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import Docker from 'dockerode';
import pLimit from 'p-limit';

// The baseline: the engine calls that Warp's worker makes for a task under its Docker backend's default settings.

const docker = new Docker();
const { Os, Arch } = await docker.version();
const volumeLock = pLimit(1);
const orNothing = (error) => (error.statusCode === 404 ? undefined : Promise.reject(error));
const create = (config) => docker.createContainer({ _query: {}, _body: config });

async function pull(image) {
  const failure = /"error":.*/.exec(await text(await docker.pull(image, { platform: `${Os}/${Arch}` })));
  if (failure) throw new Error(`Cannot pull ${image}: ${failure[0]}`);
  await docker.getImage(image).inspect();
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
  await Promise.all([source.remove(), target.remove()]);
}

async function bindFor({ image, mount_path }) {
  await pull(image);
  const volume = `worker-${(await docker.getImage(image).inspect()).Id.slice(7, 23)}`;
  await volumeLock(async () => {
    if (!(await docker.getVolume(volume).inspect().catch(orNothing))) await unpack(image, volume);
  });
  return `${volume}:${mount_path}:ro`;
}

/** Pulls the images in turn, and runs one container on the default bridge. It resolves when the worker would report. */
export async function execute(body) {
  const { docker_image, sidecars, base_args, env } = JSON.parse(body);
  await pull(docker_image);
  const Binds = [];
  for (const sidecar of sidecars) Binds.push(await bindFor(sidecar));
  const container = await create({
    Image: docker_image,
    Cmd: ['/agent/entrypoint.sh', ...base_args],
    Env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
    WorkingDir: '/workspace',
    HostConfig: { Binds },
  });
  await container.start();
  const { StatusCode } = await container.wait();
  await container.remove({ force: true });
  if (StatusCode !== 0) throw new Error(`The agent exited ${StatusCode}.`);
}
