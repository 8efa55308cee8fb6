import { loadSettings, type Settings } from '../config/settings.js';
import type { EngineDoctor } from '../engine/doctor.js';
import type { Engine, EngineOptions } from '../engine/engine.js';

export type { EngineOptions };

// An engine's code is loaded only where that engine is used.
const ENGINES = {
  docker: async () => (await import('../engine/docker/docker-engine.js')).DockerEngine,
  kubernetes: async () => (await import('../engine/kubernetes/kubernetes-engine.js')).KubernetesEngine,
  host: async () => (await import('../engine/host/host-engine.js')).HostEngine,
};
const DOCTORS = {
  docker: async () => (await import('../engine/docker/docker-engine.js')).dockerDoctor,
  kubernetes: async () => (await import('../engine/kubernetes/doctor.js')).kubernetesDoctor,
  host: async () => (await import('../engine/host/host-engine.js')).hostDoctor,
};

export const loadHostEngine = ENGINES.host;

export const doctorFor = ({ engine }: Settings): Promise<EngineDoctor> => DOCTORS[engine]();

/** Makes the engine that the settings name, without connecting to it. */
export async function openEngine(options: EngineOptions): Promise<Engine> {
  const Chosen = await ENGINES[options.settings.engine]();
  return new Chosen(options);
}

/** The settings with which `exec` finds a server's sandboxes. Only Kubernetes needs the shell's, for the namespace. */
export function settingsForExec(engine: string, dataFolder: string, env: NodeJS.ProcessEnv): Settings {
  const inherited = engine === 'kubernetes' ? env : {};
  return loadSettings({ ...inherited, OZ_RUNTIME_ENGINE: engine, OZ_RUNTIME_DATA_DIR: dataFolder });
}

/** Resolves to the engine's description. The host engine is not connected, since that needs the server's OZ_BIN. */
export async function connectForExec(engine: Engine): Promise<string> {
  return engine instanceof (await loadHostEngine()) ? 'this machine' : (await engine.connect()).description;
}
