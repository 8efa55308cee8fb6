import '../../../support/own-engine.js';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { run } from '../../../support/stand-in-metadata.js';
import { EngineProxy, faults } from '../../../support/engine-proxy.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';
import { PREFIX, standInImages } from '../../../support/images.js';
import { nodeImage, offline } from '../../../support/network-rig.js';
import { refusedIptables } from '../../../support/refused-iptables.js';

const { RIG } = process.env;
const base = { proxy_image: await nodeImage() };

await t.test('where the rule would not hold, no agent is launched and the verdict gives the fix', async (t) => {
  const refused = async (t, h, detail) => {
    const { run_id, outcome, verdict } = await h.run({ extra: { contract: offline([]) } });
    t.same(
      [outcome, verdict, (await h.events(run_id)).some(({ type }) => type === 'launched')],
      ['failed', 'blocked', false],
    );
    const [finding] = (await h.get(`/v1/runs/${run_id}/contract`)).rules;
    t.match(finding, { enforced_by: [], detail });
    t.match(h.reports(run_id), [{ error: { message: /deny_network cannot be enforced/ } }]);
    return finding.detail;
  };

  await t.test('on the host engine', async (t) => {
    const env = { OZ_BIN: fileURLToPath(new URL('../../../../docker/stand-in/oz', import.meta.url)), TMPDIR: RIG };
    await refused(t, await Harness.start(t, { engine: 'host' }, env), /host engine cannot.*Use the docker engine/);
  });

  await t.test('with no proxy image', async (t) => {
    await refused(
      t,
      await Harness.start(t, { ...base, proxy_image: `${PREFIX}/absent` }),
      /has no image.*Set proxy_image/,
    );
  });

  await t.test('with an image that has no Node', async (t) => {
    const proxy_image = (await standInImages()).image;
    await refused(t, await Harness.start(t, { ...base, proxy_image }), /"node".*Set proxy_image/);
  });

  await t.test("with no right to close the host's ports, until root has run the fix", async (t) => {
    const env = refusedIptables();
    const helped = await Harness.start(t, base, env);
    t.equal((await helped.run({ contract: offline([]) })).verdict, 'passed', 'unless the engine lends its own');

    const proxy = await EngineProxy.start(t);
    proxy.on(/^POST \/images\/create\?fromSrc/, faults.reply(403, { message: 'imports are denied' }));
    const h = await Harness.start(t, { ...base, blocked_ranges: 'none' }, { ...env, ...proxy.env });
    const detail = await refused(t, h, /reached a port of the host.*Permission denied.*CAP_NET_ADMIN/);
    run(/sudo (.*)$/.exec(detail)[1]);
    const verdict = async () => (await h.run({ extra: { contract: offline([]) } })).verdict;
    await eventually('a run passes', async () => (await verdict()) === 'passed');
  });
});
