import { setImmediate } from 'node:timers/promises';
import t from 'tap';
import { DiskMeter } from '#src/runs/disk/disk-meter.js';

/** A meter on a disk of 1,000 bytes. The disk's real free space differs, so no later measurement counts as still. */
function start(baseline, standbys = []) {
  const disk = { sizes: {}, usage: async (names) => new Map(names.map((name) => [name, disk.sizes[name]])) };
  const launched = () => Object.keys(disk.sizes).filter((name) => !standbys.includes(name));
  const meter = new DiskMeter({
    executions: { withSandbox: () => launched().map((sandbox, key) => ({ key, sandbox })) },
    sandboxes: { reserved: () => standbys },
    logs: { state: () => ({ length: 0 }) },
    meta: { get: () => JSON.stringify(baseline), set: () => undefined },
    settings: { min_free_space: 400 },
  });
  const observe = (sizes) => {
    disk.sizes = sizes;
    meter.observe(disk, '/', 1000 - Object.values(sizes).reduce((sum, size) => sum + size, 0));
  };
  return { meter, observe };
}

const FULL = { freeBefore: 0, freeAfter: 0, sizes: { first: 1000 } };

await t.test('after a full disk has been cleared, the next run that fills it is found', async (t) => {
  const { meter, observe } = start(FULL);
  for (const second of [100, 400, 700, 900]) {
    observe({ second });
    await setImmediate();
  }
  t.equal(meter.takeFiller(100)?.sandbox, 'second');
});

await t.test('so is one that takes the room again before it has been measured', async (t) => {
  const { meter, observe } = start(FULL);
  observe({ second: 0 });
  observe({ second: 1000 });
  await setImmediate();
  observe({ second: 1000 });
  await setImmediate();
  t.equal(meter.takeFiller(0)?.sandbox, 'second');
});

await t.test("what a standby held before its launch is not taken for its run's growth", async (t) => {
  const standbys = ['prebuilt'];
  const { meter, observe } = start(undefined, standbys);
  observe({ prebuilt: 600, filler: 0 });
  await setImmediate();
  standbys.pop();
  observe({ prebuilt: 600, filler: 250 });
  await setImmediate();
  t.equal(meter.takeFiller(150)?.sandbox, 'filler');
});
