import t from 'tap';
import { realisticImages } from '../../support/images.js';
import { prebuildCases, prebuildContractCases } from '../../support/prebuild-cases.js';
import { PrebuildRig } from '../../support/prebuild-rig.js';
import { beside } from '../../support/run-cli.js';
import { push, startOnCluster } from './cluster.js';
import { standInNetwork } from './stand-in-network.js';

const { user: image } = await realisticImages();
await push(image);
standInNetwork(t).enforcing = true;
const rig = await PrebuildRig.start(t, { folder: process.env.RIG, host: process.env.HOST_IP, image });
rig.h = await startOnCluster(t, { ...rig.settings, proxy_image: image });

await t.test('the first run of a shape is plain, and shows which standbys to prepare', async (t) => {
  t.match(await rig.runWhenReady('true'), { outcome: 'completed', prebuild: null, skipped: /no standby ready/ });
  t.hasStrict(await rig.ready(), { standbys: 1 });
});

await t.test('doctor tries a build', async (t) => {
  const { checks } = JSON.parse((await beside(rig.h).cli(['doctor', '--json'])).stdout);
  t.match(
    checks.find(({ name }) => name === 'prebuild web'),
    { result: 'ok' },
  );
});

await prebuildCases(t, rig, { inContainer: true });
await prebuildContractCases(t, rig);
