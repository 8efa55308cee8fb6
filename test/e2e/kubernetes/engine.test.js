import t from 'tap';
import { parseReference } from '#src/image-names/reference.js';
import { engineSuite } from '../../support/engine-suite.js';
import { image } from '../../support/images.js';
import { kubernetesEngine, push } from './cluster.js';

async function pull(engine, name) {
  await engine.images.pull(parseReference(name), () => undefined, AbortSignal.timeout(60_000));
  return engine.images.find(name);
}

const task = await image('task:1');
await push(task);

await engineSuite(t, {
  image: task,
  makeEngine: async (instance) => {
    const engine = kubernetesEngine(instance);
    await pull(engine, task);
    return engine;
  },
  publish: async (engine, name) => (await push(name), pull(engine, `${name}:latest`)),
  containerd: true,
  // These are up to the cluster: a network plugin that enforces policies, and the kubelet's podPidsLimit.
  cannot: { isolate: true, limitProcesses: true },
});
