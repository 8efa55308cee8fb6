import t from 'tap';
import { contract } from '../../support/library-fixtures.js';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';
import { inspect, launch, region, sees, signedIn } from './browser.js';

const [{ app, db, runs, contracts, dispatch }, browser] = await Promise.all([offlineApp(t), launch(t)]);
const url = await app.listen({ host: '127.0.0.1', port: 0 });
const legend = (page, title) => region(page, title).getByRole('definition').allInnerTexts();

await t.test('the telemetry page adds up the days of the chosen range, by rule and by run', async (t) => {
  const page = await signedIn(t, browser, `${url}/telemetry`, 'admin');
  await sees(page, 'No run has been verified yet');
  await inspect(t, page, 'telemetry-empty');

  const { run_id } = (await dispatch({ ...fixture('raw'), contract: contract() })).body;
  for (const name of [
    'passes',
    'failures',
    'refusals',
    'checkpoints',
    'allowed_commands',
    'required_contracts',
    'required_contracts',
    'blocks.deny_install',
    'blocks.read_only',
    'blocks.read_only',
  ])
    contracts.telemetry.count(name, runs.executions.find(run_id).key);
  const today = Math.floor(Date.now() / 86_400_000);
  for (const [ago, passes] of [
    [3, 2],
    [20, 6],
    [60, 10],
  ])
    db.sql("INSERT INTO counts_by_day VALUES (?, 'passes', ?)").run(today - ago, passes);

  await page.reload();
  await sees(page, '90%');
  t.same(await legend(page, 'Verifications'), ['9', '1', '0']);
  t.same(await legend(page, 'Interventions'), ['1', '3']);
  t.match(await region(page, 'Blocks by rule').innerText(), /read_only\s+2\s+deny_install\s+1/);
  t.match(await page.locator('.tiles').innerText(), /Allowed commands\s+1\s[^]*Required contracts\s+2\s/);
  t.equal(await page.getByRole('table').getByRole('link').getAttribute('href'), `/runs/${run_id}`);
  await inspect(t, page, 'telemetry');
  await page.getByRole('link', { name: '7d' }).click();
  await sees(page, '75%');
  t.same(await legend(page, 'Verifications'), ['3', '1', '0']);
});
