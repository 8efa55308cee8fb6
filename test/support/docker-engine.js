import { pino } from 'pino';
import { loadSettings } from '#src/config/settings.js';
import { DockerEngine } from '#src/engine/docker/docker-engine.js';
import { Driver, newInstance } from './engine-driver.js';

const notesOf = new Map();

/** A Docker engine with the default settings but for `settings`. Its `warnings` are the lines that it has logged. */
export function dockerEngine(instance, { settings, env } = {}) {
  if (!notesOf.has(instance)) notesOf.set(instance, new Map());
  const warnings = [];
  const engine = new DockerEngine({
    instance,
    settings: { ...loadSettings({}), ...settings },
    notes: notesOf.get(instance),
    env: { ...process.env, ...env },
    log: pino({ level: 'warn' }, { write: (line) => warnings.push(line) }),
  });
  return Object.assign(engine, { warnings });
}

/** A driver for a new instance on Docker. The options are `dockerEngine`'s, and the name of an `image`. */
export function dockerDriver(t, { image, ...options } = {}) {
  const instance = newInstance();
  return Driver.start(t, dockerEngine(instance, options), instance, image);
}
