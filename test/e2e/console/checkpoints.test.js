import { execFileSync } from 'node:child_process';
import t from 'tap';
import { Harness } from '../../support/harness.js';
import { HookedAgent } from '../../support/hooked-agent.js';
import { inspect, launch, region, sees, signedIn } from './browser.js';

const READ = 'read-token-for-tests';
const MARKUP = '<img src=x onerror=alert(1)>';
const [oz, browser] = await Promise.all([Harness.start(t, { read_token: READ }), launch(t)]);
const agent = await HookedAgent.start(oz);
const address = `${oz.url}/runs/${agent.id}`;

await t.test('a checkpoint is taken, looked into, downloaded and restored', async (t) => {
  const page = await signedIn(t, browser, address);
  const section = region(page, 'Checkpoints');
  await sees(section, 'No checkpoint has been taken');
  await agent.sh(`mkdir node_modules; echo one >a; touch '${MARKUP}' ${'w'.repeat(200)}`);
  await section.getByRole('button', { name: 'Take a checkpoint' }).click();
  await section.getByText('3 added, 1 left out').click();
  await sees(section, MARKUP);
  await sees(section, 'node_modules');

  const downloading = page.waitForEvent('download');
  await section.getByRole('link', { name: 'Download checkpoint 1' }).click();
  t.equal(execFileSync('tar', ['-xOf', await (await downloading).path(), 'a'], { encoding: 'utf8' }), 'one\n');

  await agent.sh('echo two >a');
  await agent.bash('rm -rf a');
  await sees(section, 'Before a risky step');
  await section.getByRole('button', { name: 'Restore checkpoint 1' }).click();
  await inspect(t, page, 'restore');
  await page.getByRole('dialog').getByRole('button', { name: 'Restore' }).click();
  await sees(section, 'To undo this, restore checkpoint 3');
  await sees(section, 'Before restoring 1');
  t.equal((await agent.sh('cat a')).stdout, 'one\n');
  await inspect(t, page, 'checkpoints');
});

await t.test('a reader sees the list, and can neither change nor download anything', async (t) => {
  const section = region(await signedIn(t, browser, address, READ), 'Checkpoints');
  await sees(section, 'Checkpoint 3');
  t.equal(await section.locator('button, a').count(), 0);
});
