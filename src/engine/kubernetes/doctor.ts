import { isIP } from 'node:net';
import { text } from 'node:stream/consumers';
import { formatSize } from '../../text/size.js';
import { type Check, type EngineDoctor, failedCheck, type Trial } from '../doctor.js';
import type { Image } from '../images.js';
import { script } from './scripts.js';

const PORT = '8080';
const MEMORY = 128 * 2 ** 20;
const REACHED = /^reached$/m;

function checkLimits({ defaultMemory, settings }: Trial): Check {
  const reserved = formatSize(Math.ceil((defaultMemory * settings.kubernetes_request_percent) / 100));
  const detail = `A run gets ${formatSize(defaultMemory)} and reserves ${reserved}. Only the kubelet's podPidsLimit limits processes.`;
  return { name: 'limits', result: 'ok', detail };
}

/** Judges the trial script's output in a pod that has a sidecar or a kept workspace. */
function checkVolume(name: 'sidecar' | 'workspace', running: Promise<string>): Promise<Check> {
  const judge = (output: string): Check => {
    if (/^writable$/m.test(output)) return { name, result: 'ok', detail: `A pod with a ${name} of its own started.` };
    const detail = `A pod cannot use its ${name}. ${output.slice(-300)}`;
    return { name, result: 'fail', detail, fix: 'Check kubernetes_pod_template.' };
  };
  return running.then(judge, (error: unknown) => failedCheck(name, error));
}

/** Connects from one sandbox to another, since a cluster accepts a NetworkPolicy even if nothing enforces it. */
async function checkIsolation(trial: Trial, busybox: Image): Promise<Check> {
  const name = 'isolation';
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

/** No image is known to be on every node, so the trials use the given image and the helper image, which runs need. */
async function checkCluster(trial: Trial, given: string | undefined): Promise<Check[]> {
  const { settings } = trial;
  const helper = settings.kubernetes_helper_image;
  const names = [...new Set([helper, given ?? helper])];
  const pulls = settings.pull_policy === 'never' ? [] : await Promise.all(names.map((name) => trial.checkPull(name)));
  const checks = [checkLimits(trial), ...pulls];
  const image = await trial.findImage(helper);
  if (!image || pulls.some(({ result }) => result === 'fail')) return checks;

  const sidecars = [{ image, path: '/agent', writable: false }];
  const inSidecar = ['/agent/bin/busybox', 'sh', ...trial.script.slice(1)];
  const [sandbox, sidecar, workspace, isolation] = await Promise.all([
    trial.checkSandbox(given, [helper]),
    checkVolume('sidecar', trial.run('sidecar', { image, sidecars }, inSidecar)),
    checkVolume('workspace', trial.run('workspace', { image, keepsWorkspace: true }, trial.script)),
    checkIsolation(trial, image),
  ]);
  if (sandbox.result === 'fail') return [...checks, sandbox];
  if (workspace.result === 'ok') return [...checks, sandbox, sidecar, workspace, isolation];
  const detail = `Runs under a contract cannot start. ${workspace.detail}`;
  return [...checks, sandbox, sidecar, { ...workspace, result: 'warn', detail }, isolation];
}

export const kubernetesDoctor: EngineDoctor = {
  connectFix: 'Check KUBECONFIG and kubernetes_pod_template, and that `kubectl version` reaches the cluster.',
  /** A person is waiting, so a pod gets less time than a run's would. */
  trialSettings: (settings) => ({
    ...settings,
    kubernetes_schedule_timeout: Math.min(settings.kubernetes_schedule_timeout, 60_000),
    pull_timeout: Math.min(settings.pull_timeout, 300_000),
  }),
  checkCluster,
};
