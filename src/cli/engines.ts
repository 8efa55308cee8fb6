import type { Logger } from 'pino';
import type { Settings } from '../config/settings.js';
import { DockerEngine } from '../engine/docker/docker-engine.js';
import type { Engine, Notes } from '../engine/engine.js';
import { HostEngine } from '../engine/host/host-engine.js';

export interface EngineOptions {
  instance: string;
  settings: Settings;
  notes: Notes;
  env: NodeJS.ProcessEnv;
  log: Logger;
}

/** The engine that the settings name. It is not reached until `connect`. */
export function openEngine(options: EngineOptions): Engine {
  return options.settings.engine === 'host' ? new HostEngine(options) : new DockerEngine(options);
}
