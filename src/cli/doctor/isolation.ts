import { isIP } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Image } from '../../engine/images.js';
import { shellCommand } from '../../runs/sandboxes/script.js';
import type { Check } from './checks.js';
import { failure, runTrial, type Trial } from './trial.js';

const PORT = '8080';
const MEMORY = 128 * 2 ** 20;
const REACHED = /^reached$/m;
const name = 'isolation';

/** Whether one sandbox can connect to another. A cluster takes a NetworkPolicy even if nothing enforces it. */
export async function checkIsolation(trial: Trial, busybox: Image): Promise<Check> {
  const { engine, instance } = trial;
  const listener = `oz-${instance}-agent-listener`;
  const inListener = async (command: string[]): Promise<string> => {
    const channel = await engine.sandboxes.exec(listener, command);
    return text(channel.output).finally(() => channel.close());
  };
  try {
    const shape = { role: 'agent' as const, image: busybox, sidecars: [], memory: MEMORY };
    await engine.sandboxes.create(listener, shape, ['/bin/busybox', 'httpd', '-f', '-p', PORT, '-h', '/dev/shm']);
    const [address = ''] = (await inListener(['/bin/busybox', 'hostname', '-i'])).split(/\s/);
    const untried: Check = { name, result: 'skip', detail: 'Not tried: a pod could not listen on its own address.' };
    if (!isIP(address)) return untried;

    const command = [...shellCommand('reach.sh'), 'sh', address, PORT];
    const [itself, neighbour] = await Promise.all([
      inListener(command),
      runTrial(trial, '', busybox, { suffix: 'neighbour', shape, command }),
    ]);
    if (!REACHED.test(itself)) return untried;
    if (/^blocked$/m.test(neighbour)) return { name, result: 'ok', detail: 'One pod could not connect to another.' };
    if (!REACHED.test(neighbour))
      return { ...untried, detail: `Not tried: a pod did not run. ${neighbour.slice(-300)}` };
    return {
      name,
      result: 'warn',
      detail: "Runs can reach each other, so expect them to reach the cloud's metadata service too.",
      fix: 'Apply deploy/kubernetes/network.yaml, and use a network plugin that enforces NetworkPolicy.',
    };
  } catch (error) {
    return { ...failure(name, error), result: 'skip' };
  }
}
