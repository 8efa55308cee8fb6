import { loadSettings, type Settings } from '../config/settings.js';
import { dockerDoctor, DockerEngine } from '../engine/docker/docker-engine.js';
import type { EngineDoctor } from '../engine/doctor.js';
import type { Engine, EngineOptions } from '../engine/engine.js';
import { hostDoctor, HostEngine } from '../engine/host/host-engine.js';
import { kubernetesDoctor } from '../engine/kubernetes/doctor.js';
import { KubernetesEngine } from '../engine/kubernetes/kubernetes-engine.js';

export { type EngineOptions, HostEngine };

const ENGINES = { docker: DockerEngine, kubernetes: KubernetesEngine, host: HostEngine };
const DOCTORS = { docker: dockerDoctor, kubernetes: kubernetesDoctor, host: hostDoctor };

export const doctorFor = ({ engine }: Settings): EngineDoctor => DOCTORS[engine];

/** Makes the engine that the settings name, without connecting to it. */
export function openEngine(options: EngineOptions): Engine {
  return new ENGINES[options.settings.engine](options);
}

/** The settings with which `exec` finds a server's sandboxes. Only Kubernetes needs the shell's, for the namespace. */
export function settingsForExec(engine: string, dataFolder: string, env: NodeJS.ProcessEnv): Settings {
  const inherited = engine === 'kubernetes' ? env : {};
  return loadSettings({ ...inherited, OZ_RUNTIME_ENGINE: engine, OZ_RUNTIME_DATA_DIR: dataFolder });
}

/** Resolves to the engine's description. The host engine is not connected, since that needs the server's OZ_BIN. */
export async function connectForExec(engine: Engine): Promise<string> {
  return engine instanceof HostEngine ? 'this machine' : (await engine.connect()).description;
}
