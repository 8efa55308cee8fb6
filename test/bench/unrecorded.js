import Fastify from 'fastify';
import { launchScript } from '#src/runs/sandboxes/script.js';
import { dockerEngine } from '../support/docker-engine.js';
import { newInstance, WAIT } from '../support/engine-driver.js';

// The floor of a start from a standby: parse the body, and write to a sandbox that waits. Nothing is checked or stored.

const instance = newInstance();
const engine = dockerEngine(instance);
await engine.connect();
const app = Fastify({ bodyLimit: 2 ** 23 });
const name = `oz-${instance}-agent-floor`;
let channel;

app.post('/prepare', async ({ body }) => {
  channel?.close();
  await engine.sandboxes.remove(name);
  const sidecars = [];
  for (const { image, mount_path: path } of body.sidecars)
    sidecars.push({ image: await engine.images.find(image), path });
  await engine.sandboxes.create(
    name,
    { role: 'agent', image: await engine.images.find(body.image), sidecars, memory: 2 ** 30 },
    WAIT,
  );
  channel = await engine.sandboxes.attach(name);
  return {};
});

app.post('/oz/dispatch', async ({ body: { env, base_args } }) => {
  channel.input.write(launchScript('floor', new Map(Object.entries(env)), ['/agent/entrypoint.sh', ...base_args]).text);
  return {};
});

process.on('SIGTERM', () => engine.purge().finally(() => process.exit()));
process.send(await app.listen({ host: '127.0.0.1', port: 0 }));
