import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { docker } from '#src/demo/images.js';

const IS_V1 = existsSync('/sys/fs/cgroup/freezer');
/** The cgroup that with-docker.sh gives this soak's engine. */
const CGROUP = join('/sys/fs/cgroup', IS_V1 ? 'freezer' : '', basename(process.env.RIG));

function setFrozen(id, frozen) {
  if (IS_V1) writeFileSync(join(CGROUP, id, 'freezer.state'), frozen ? 'FROZEN' : 'THAWED');
  else writeFileSync(join(CGROUP, id, 'cgroup.freeze'), frozen ? '1' : '0');
}

function signalAll(id, signal) {
  const pids = readFileSync(join(CGROUP, id, 'cgroup.procs'), 'utf8').match(/^[1-9]\d*$/gm) ?? [];
  for (const pid of pids) {
    try {
      process.kill(Number(pid), signal);
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }
}

/** The ways to halt a container, given its id. The engine knows only of the first. */
export const FREEZERS = {
  'docker pause': { freeze: (id) => docker('pause', id), thaw: (id) => docker('unpause', id) },
  SIGSTOP: { freeze: (id) => signalAll(id, 'SIGSTOP'), thaw: (id) => signalAll(id, 'SIGCONT') },
  cgroup: { freeze: (id) => setFrozen(id, true), thaw: (id) => setFrozen(id, false) },
};

const frozenIds = new Set();
// Under cgroup v1 a frozen process outlives SIGKILL, and would keep the soak's namespaces alive.
process.on('exit', () => {
  for (const id of frozenIds) if (existsSync(join(CGROUP, id))) setFrozen(id, false);
});
for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

/** Freezes a container. Resolves to a function that thaws it, or to undefined if it has stopped or the engine is away. */
export async function freeze(name, freezer) {
  try {
    const id = await docker('inspect', '-f', '{{.Id}}', name);
    frozenIds.add(id);
    await FREEZERS[freezer].freeze(id);
    return () => thaw(id, freezer);
  } catch (error) {
    // Either the engine refused, or the container's cgroup is gone.
    if (error.stderr === undefined && error.code !== 'ENOENT' && error.code !== 'ENODEV') throw error;
    return undefined;
  }
}

/** Resolves to false if it has to be tried again, as when the engine is away. */
async function thaw(id, freezer) {
  try {
    await FREEZERS[freezer].thaw(id);
    return true;
  } catch (error) {
    return !existsSync(join(CGROUP, id)) || /is not paused/.test(error.stderr);
  }
}
