import { formatSize } from '../../config/quantities.js';
import type { Settings } from '../../config/settings.js';
import type { Image } from '../../engine/images.js';
import type { Shape } from '../../engine/sandboxes.js';
import { shellCommand } from '../../runs/sandboxes/script.js';
import { limitsFor } from '../../runs/sandboxes/shapes.js';
import { type Check, checkPlatform, checkWarnings } from './checks.js';
import { checkIsolation } from './isolation.js';
import { checkPull, checkSandbox, failure, firstCached, runTrial, type Trial } from './trial.js';

/** A person is waiting, so a pod gets less time than a run's would. */
export function impatient(settings: Settings): Settings {
  return {
    ...settings,
    kubernetes_schedule_timeout: Math.min(settings.kubernetes_schedule_timeout, 60_000),
    pull_timeout: Math.min(settings.pull_timeout, 300_000),
  };
}

function checkLimits({ facts, settings }: Trial): Check {
  const { memory } = limitsFor({ image: '', sidecars: [] }, { ...settings, sizes: [] }, facts.memory);
  const reserved = formatSize(Math.ceil((memory * settings.kubernetes_request_percent) / 100));
  const detail = `A run gets ${formatSize(memory)} and reserves ${reserved}. Only the kubelet's podPidsLimit limits processes.`;
  return { name: 'limits', result: 'ok', detail };
}

async function tryShape(
  trial: Trial,
  name: string,
  image: Image,
  shape: Partial<Shape>,
  command: string[],
): Promise<Check> {
  try {
    const output = await runTrial(trial, '', image, { suffix: name, shape, command });
    if (/^writable$/m.test(output)) return { name, result: 'ok', detail: `A pod with a ${name} of its own started.` };
    return {
      name,
      result: 'fail',
      detail: `A pod cannot use its ${name}. ${output.slice(-300)}`,
      fix: 'Check kubernetes_pod_template.',
    };
  } catch (error) {
    return failure(name, error);
  }
}

/** No image is known to be on every node, so the trials are of the one given, or of the helper, which runs need anyway. */
export async function checkCluster(trial: Trial, given: string | undefined): Promise<Check[]> {
  const { facts, settings } = trial;
  const helper = settings.kubernetes_helper_image;
  const names = [...new Set([helper, given ?? helper])];
  const pulls = settings.pull_policy === 'never' ? [] : await Promise.all(names.map((name) => checkPull(trial, name)));
  const checks = [checkPlatform(facts), ...checkWarnings(facts), checkLimits(trial), ...pulls];
  const [, image] = (await firstCached(trial, [helper])) ?? [];
  if (!image || pulls.some(({ result }) => result === 'fail')) return checks;

  const script = shellCommand('trial.sh');
  const sidecars = [{ image, path: '/agent', writable: false }];
  const [sandbox, sidecar, workspace, isolation] = await Promise.all([
    checkSandbox(trial, given, [helper]),
    tryShape(trial, 'sidecar', image, { sidecars }, ['/agent/bin/busybox', 'sh', ...script.slice(1)]),
    tryShape(trial, 'workspace', image, { keepsWorkspace: true }, script),
    checkIsolation(trial, image),
  ]);
  if (sandbox.result === 'fail') return [...checks, sandbox];
  const forContracts: Check = {
    ...workspace,
    result: 'warn',
    detail: `Runs under a contract cannot start. ${workspace.detail}`,
  };
  return [...checks, sandbox, sidecar, workspace.result === 'ok' ? workspace : forContracts, isolation];
}
