import '../../../support/own-engine.js';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { Harness } from '../../../support/harness.js';
import { PREFIX, realisticImages } from '../../../support/images.js';
import { prebuildCases, prebuildContractCases } from '../../../support/prebuild-cases.js';
import { PrebuildRig } from '../../../support/prebuild-rig.js';

// An image of a container would leave this volume out, so each standby is prepared instead, as on Kubernetes.
const { user } = await realisticImages();
const image = `${PREFIX}/with-volume`;
await docker('commit', '--change', 'VOLUME /workspace', await docker('create', user, 'true'), image);

const rig = await PrebuildRig.start(t, { folder: process.env.RIG, host: process.env.HOST_IP, image });
rig.h = await Harness.start(t, { ...rig.settings, proxy_image: user });

await t.test('the first run of a shape is plain, and shows which standbys to prepare', async (t) => {
  t.hasStrict(await rig.ready(), { standbys: 0 });
  t.match(await rig.run('true'), { outcome: 'completed', prebuild: null, skipped: /no standby ready/ });
  t.hasStrict(await rig.ready(), { standbys: 1 });
});

await prebuildCases(t, rig, { inContainer: true });
await prebuildContractCases(t, rig);
