import { isIP } from 'node:net';
import { text } from 'node:stream/consumers';
import { type Check, failedCheck, type Trial } from '../doctor.js';
import type { Image } from '../images.js';
import { script } from './scripts.js';

const PORT = '8080';
const MEMORY = 128 * 2 ** 20;
const REACHED = /^reached$/m;
const name = 'isolation';

/** Tries to connect from one sandbox to another, since a cluster accepts a NetworkPolicy even if nothing enforces it. */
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

    const command = script('reach.sh', [address, PORT]);
    const [itself, neighbour] = await Promise.all([inListener(command), trial.run('neighbour', shape, command)]);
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
    return { ...failedCheck(name, error), result: 'skip' };
  }
}
