import type { Logger } from 'pino';
import type { Settings } from '../config/settings.js';
import type { Cipher } from '../db/cipher.js';
import type { Database } from '../db/database.js';
import type { Meta } from '../db/meta.js';
import type { Engine } from '../engine/engine.js';
import type { WarpApi } from '../warp/api.js';
import type { LifecycleHooks } from './lifecycle/hooks.js';
import type { LogStore } from './logs/log-store.js';
import type { Images } from './sandboxes/images.js';
import type { EngineHealth } from './scheduling/engine-health.js';
import type { SecretStore } from './secrets/secret-store.js';
import type { EventLog } from './store/event-log.js';
import type { Executions } from './store/executions.js';
import type { History } from './store/history.js';
import type { Prompts } from './store/prompts.js';

/** What the server opens or loads before it builds anything else. */
export interface Foundation {
  /** The name that marks this runtime's resources on the engine. */
  instance: string;
  db: Database;
  meta: Meta;
  cipher: Cipher;
  engine: Engine;
  warp: WarpApi;
  settings: Settings;
  log: Logger;
}

/** The parts that most of src/runs is built on. A class picks the ones that it uses. */
export interface Core extends Foundation {
  hooks: LifecycleHooks;
  events: EventLog;
  executions: Executions;
  history: History;
  prompts: Prompts;
  logs: LogStore;
  secretStore: SecretStore;
  images: Images;
  engineHealth: EngineHealth;
}
