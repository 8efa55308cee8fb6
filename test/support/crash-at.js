import { Database } from '#src/db/database.js';
import { DockerSandboxes } from '#src/engine/docker/sandboxes.js';
import { Executions } from '#src/runs/store/executions.js';
import { LogStore } from '#src/runs/logs/log-store.js';
import { Reporter } from '#src/runs/sandboxes/reporter.js';
import { Standby } from '#src/runs/sandboxes/standby.js';

// Preloaded into the server. Once armed by SIGUSR2, it kills the process at CRASH_AT, such as "after send".

const recording = (type) => [Executions, 'update', (_execution, _changes, event) => event?.type === type];
const STEPS = {
  accept: [Database, 'commit'],
  admit: recording('admitted'),
  create: [DockerSandboxes, 'create', (_name, shape) => shape.role === 'agent'],
  assign: recording('sandbox_assigned'),
  send: [Standby, 'sendScript'],
  launched: recording('launched'),
  log: [LogStore, 'append'],
  signal: [DockerSandboxes, 'signal'],
  end: recording('ended'),
  report: [Reporter, 'run'],
  finish: recording('finished'),
  remove: [DockerSandboxes, 'remove', (name) => name.includes('-agent-')],
};

const [when, step] = process.env.CRASH_AT.split(' ');
const [{ prototype }, method, matches = () => true] = STEPS[step];
const original = prototype[method];
const die = () => process.kill(process.pid, 'SIGKILL');

process.on('SIGUSR2', () => {
  prototype[method] = function (...args) {
    if (!matches(...args)) return original.apply(this, args);
    if (when === 'before') die();
    const result = original.apply(this, args);
    // A step that is part of a larger transaction has committed by the next microtask.
    void Promise.resolve(result).then(die);
    return result;
  };
  console.log('armed');
});
