import { join } from 'node:path';
import { eventually } from '../../support/eventually.js';
import { Harness } from '../../support/harness.js';
import { image } from '../../support/images.js';
import { startEngine, stopEngine } from '../../support/own-engine.js';
import { MAY_WRITE } from './kinds.js';
import { SmallDisk } from './small-disk.js';
import { Timeline } from './timeline.js';

const SETTINGS = {
  standbys: 2,
  max_runs: 8,
  sweep_interval: '3s',
  warp_poll_interval: '5s',
  report_timeout: '10s',
  keep_blocked: '5s',
  min_free_space: '128MiB',
};

/** Starts the server and its engine, each on a small disk, and a stand-in Warp that obeys the timeline. */
export async function startRig() {
  const { RIG } = process.env;
  // The containerd store keeps its snapshots under the data root too.
  await stopEngine();
  new SmallDisk(join(RIG, 'data'), 384);
  await startEngine();

  const dataDisk = new SmallDisk(join(RIG, 'small'), 224);
  const h = await Harness.start(undefined, { ...SETTINGS, data_dir: join(dataDisk.path, 'data') });
  const imageWithVolumes = await image('volumes', { changes: ['VOLUME ["/data", "/workspace"]'] });
  const timeline = new Timeline();

  h.warp.decide = async ({ kind, body }) => {
    // Nothing could stop an agent from filling the disk while the server or the engine is away, so it waits.
    const isGuarded = () => !timeline.isUnderWay('SIGKILL', 'engine restart', 'frozen engine');
    if (body === MAY_WRITE) await eventually('the disk is guarded', isGuarded, 300_000);
    // Agents are always heard, since that is how starts are counted.
    if (kind === 'started' || kind === 'signal') return undefined;
    return timeline.between(Date.now(), Date.now(), 'outage of Warp')[0]?.status;
  };
  return { h, dataDisk, imageWithVolumes, timeline };
}
