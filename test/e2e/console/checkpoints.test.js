import { execFileSync } from 'node:child_process';
import t from 'tap';
import { Harness } from '../../support/harness.js';
import { HookedAgent } from '../../support/hooked-agent.js';
import { inspect, launch, region, sees, signedIn } from './browser.js';

const READ = 'read-token-for-tests';
const MARKUP = '<img src=x onerror=alert(1)>';
const [oz, browser] = await Promise.all([Harness.start(t, { read_token: READ, checkpoint_max_files: 20 }), launch(t)]);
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
  await sees(section, /^Restored checkpoint 1$/);
  await sees(section.getByRole('list', { name: 'so left as they are now (1)' }), 'node_modules');
  await sees(section, 'Before restoring 1');
  t.equal((await agent.sh('cat a')).stdout, 'one\n');
  await inspect(t, page, 'checkpoints');
});

await t.test('a reader sees the list, and can neither change nor download anything', async (t) => {
  const section = region(await signedIn(t, browser, address, READ), 'Checkpoints');
  await sees(section, 'Checkpoint 3');
  t.equal(await section.locator('button, a').count(), 0);
});

await t.test('a restore names what the checkpoint left out and is still gone', async (t) => {
  const page = await signedIn(t, browser, address);
  const section = region(page, 'Checkpoints');
  await agent.sh('rm -r node_modules');
  await section.getByRole('button', { name: 'Restore checkpoint 1' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Restore' }).click();
  await sees(section, 'Restored checkpoint 1 in part');
  await sees(section.getByRole('list', { name: /^Still gone.*\(1\)/ }), 'node_modules');
  await page.getByText(/^Events/).click();
  await sees(region(page, 'Timeline'), 'in part (1 still different)');
  await inspect(t, page, 'restored-in-part');
});

await t.test("a failed checkpoint is listed, and a restore's dialog and error outlive its row", async (t) => {
  const page = await signedIn(t, browser, address);
  const [section, dialog] = [region(page, 'Checkpoints'), page.getByRole('dialog')];
  await section.getByRole('button', { name: 'Restore checkpoint 1' }).click();
  await agent.sh('touch $(seq 30)');
  for (const name of ['1', '2']) await agent.bash(`rm -rf ${name}`);
  await sees(section.getByRole('listitem'), /Not taken Before a risky step.*checkpoint_max_files/);
  await page.locator('#checkpoint-1').waitFor({ state: 'detached' });

  await dialog.getByRole('button', { name: 'Restore' }).click();
  await sees(dialog, /was not restored.*checkpoint_max_files/);
  await page.keyboard.press('Escape');
  await sees(section.getByRole('alert'), /The restore of checkpoint 1 failed.*checkpoint_max_files/);
  await inspect(t, page, 'checkpoint-failed');
});
