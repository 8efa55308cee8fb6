import { writeFileSync } from 'node:fs';
import t from 'tap';
import { InProcessServer } from '../../support/in-process-server.js';
import { INSTALL, PrebuildRig } from '../../support/prebuild-rig.js';
import { inspect, launch, region, sees, signedIn } from './browser.js';

const setup = [INSTALL, String.raw`printf '\033[31m<b>added</b>\033[0m 3 packages\n'`];
const rig = await PrebuildRig.start(t, { folder: t.testdir(), host: '127.0.0.1', image: 'task:1', setup });
const [h, browser] = await Promise.all([InProcessServer.start({ ...rig.settings, read_token: 'reader' }), launch(t)]);
rig.h = h;
t.teardown(() => h.close(t.passing()));

await t.test("a run's page names its prebuild, or says why it had none", async (t) => {
  const plain = await rig.runWhenReady('true');
  const page = await signedIn(t, browser, `${h.url}/runs/${plain.run_id}`);
  await sees(page, 'Without its prebuild');
  await page.getByText(/^Events/).click();
  await sees(page, /web: It has no standby ready/);
  await page.goto(`/runs/${(await rig.runWhenReady('true')).run_id}`);
  await sees(page, 'From the prebuild web');
  t.equal(await region(page, 'Details').getByRole('link', { name: 'web' }).getAttribute('href'), '/prebuilds');
});

await t.test('the page shows each prebuild with its log, rebuilds it, and suggests more', async (t) => {
  await h.run({ environment: 'SVhg783GBFQHk1OfdPfFU9' });
  const page = await signedIn(t, browser, `${h.url}/prebuilds`);
  const card = region(page, 'web');
  await sees(card, 'Ready');
  t.match(await card.innerText(), /Size\s+\d[^]*Recent use\s+1 of 2 executions/);
  await card.getByText('Log', { exact: true }).click();
  await sees(card, '<b>added</b> 3 packages');
  await sees(page, 'environment_id: SVhg783GBFQHk1OfdPfFU9');
  await inspect(t, page, 'prebuilds');

  writeFileSync(rig.tokenFile, 'an-expired-token');
  await card.getByRole('button', { name: 'Rebuild' }).click();
  await sees(card, 'The last build failed');
  await sees(card, '==> Cannot clone');
  await inspect(t, page, 'prebuilds-failed');
});

await t.test('a reader cannot rebuild', async (t) => {
  const page = await signedIn(t, browser, `${h.url}/prebuilds`, 'reader');
  await sees(region(page, 'web'), 'Failed');
  t.equal(await page.getByRole('button', { name: 'Rebuild' }).count(), 0);
});
