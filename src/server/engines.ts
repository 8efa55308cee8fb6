import type { Logger } from 'pino';
import type { Settings } from '../config/settings.js';
import { DockerEngine } from '../engine/docker/docker-engine.js';
import type { Engine, Notes } from '../engine/engine.js';
import { HostEngine } from '../engine/host/host-engine.js';
import { KubernetesEngine } from '../engine/kubernetes/kubernetes-engine.js';

export interface EngineOptions {
  instance: string;
  settings: Settings;
  notes: Notes;
  env: NodeJS.ProcessEnv;
  log: Logger;
}

const ENGINES = { docker: DockerEngine, kubernetes: KubernetesEngine, host: HostEngine };

/** The engine that the settings name. It is not reached until `connect`. */
export function openEngine(options: EngineOptions): Engine {
  return new ENGINES[options.settings.engine](options);
}
