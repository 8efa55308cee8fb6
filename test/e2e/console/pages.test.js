import t from 'tap';
import { populate } from '#src/demo/populate.js';
import { eventually } from '../../support/eventually.js';
import { Harness, TOKEN } from '../../support/harness.js';
import { realisticImages } from '../../support/images.js';
import { shopForge } from '../../support/turn-taking-agent.js';
import { inspect, launch, lists, region, sees, signedIn } from './browser.js';

const [oz, browser] = await Promise.all([
  Harness.start(t, { max_runs: 3, pull_policy: 'never', warp_poll_interval: '1s' }),
  launch(t),
]);
const find = async (q) => (await oz.get(`/v1/runs?q=${q}`)).runs[0];
const open = async (t, q) => signedIn(t, browser, `${oz.url}/runs/${(await find(q)).run_id}`);

await t.test('an empty console shows how to connect a worker, and fills without a reload', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/runs`);
  await sees(page, 'No runs yet');
  await inspect(t, page, 'runs-empty');
  await page.getByRole('link', { name: 'Connect a worker' }).click();
  await sees(page, `${oz.url}/oz/dispatch`);
  await inspect(t, page, 'overview-empty');

  const [forge, { user: image }] = await Promise.all([shopForge(t, oz), realisticImages()]);
  await populate({ url: oz.url, token: TOKEN, warp: oz.warp, forge, ...oz.images, image });
  await sees(page, '3 of 3 slots');
  await sees(page, 'Number 2 in the queue');
  t.match(await page.locator('.tiles').innerText(), /Queued\s+2[^]*Standbys\s+0[^]*Reports owed\s+0[^]*Engine\s+Up/);
  const outcomes = region(page, 'Outcomes');
  await sees(outcomes, /Completed\s*4\s*Failed\s*2/);
  await page.getByRole('link', { name: '1h' }).click();
  await page.getByRole('img', { name: 'Outcomes over the last 1h' }).waitFor();
  t.match(await region(page, 'Start latency').innerText(), /Median\s+[\d.]+m?s/);
  await inspect(t, page, 'overview');
  await outcomes.getByRole('img').press('ArrowLeft');
  await sees(outcomes, /^From /);
});

await t.test('search and filters are kept in the address', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/runs`);
  await sees(page, '10 runs');
  await inspect(t, page, 'runs');
  await page.keyboard.press('/');
  await page.keyboard.type('NIGHTLY');
  await lists(page, ['Profile the nightly import']);
  await page.getByLabel('Outcome').selectOption('completed');
  await sees(page, 'No runs match');
  t.equal(new URL(page.url()).search, '?q=NIGHTLY&outcome=completed');
  await page.goBack();
  await page.reload();
  await lists(page, ['Profile the nightly import']);
  t.equal(await page.getByRole('searchbox').inputValue(), 'NIGHTLY');
  await page.getByRole('link', { name: 'Clear filters' }).click();
  await page.getByLabel('State').selectOption('queued');
  await lists(page, ['Update the dependencies of accounts', 'Update the dependencies of shipping']);
  t.equal(await page.getByRole('searchbox').inputValue(), '');
  await page.getByLabel('Worker').fill('another');
  await sees(page, 'No runs match');
  await page.goto('/runs?since=soon');
  await sees(page, 'since must be a time');
  await inspect(t, page, 'runs-error');
});

await t.test('a running run shows its timeline, images, variables and prompt, and no secret', async (t) => {
  const page = await open(t, 'cents');
  const run = await find('cents');
  await sees(region(page, 'Log'), /5,\d{3} lines/);
  await sees(region(page, 'Prompt'), 'Store them as integer cents');
  t.match(
    await page.locator('.phases').textContent(),
    /Queue, done.*Pull, skipped.*Start, done.*Agent, active.*Report, ahead/,
  );
  t.match(await region(page, 'Images').innerText(), run.images[1].id.slice(0, 19));
  t.match(await region(page, 'Variables').innerText(), 'WARP_API_KEY');
  t.notMatch(await page.content(), oz.warp.received('started', run.run_id)[0].apiKey);
  await inspect(t, page, 'run');
});

await t.test('a failure is at the top, with its hint, and marks the phase in which it happened', async (t) => {
  for (const [q, reason, phase] of [
    ['nightly', 'container_oom', 'Agent'],
    ['snapshots', 'image_pull', 'Pull'],
  ]) {
    const [page, { failure }] = await Promise.all([open(t, q), find(q)]);
    t.equal(failure.reason, reason);
    await sees(page.locator('.notice'), failure.message);
    await sees(page.locator('.notice'), failure.hint);
    await sees(page.locator('.phase-failed'), phase);
    await page.getByText(/^Events/).click();
    await inspect(t, page, `run-${reason}`);
  }
});

await t.test('each execution has its own log and prompt', async (t) => {
  const page = await open(t, 'index');
  await sees(page, 'Updated the pull request');
  await sees(page, 'Build the index concurrently');
  await region(page, 'Executions').getByRole('link', { name: 'Original' }).click();
  await sees(page, 'This is an earlier execution');
  await sees(page.getByRole('log'), 'Opened a pull request');
  t.equal(await page.getByText(/Updated the pull request|concurrently/).count(), 0);
  await inspect(t, page, 'run-follow-up');
});

await t.test('a run is cancelled by keyboard alone, and only once that is confirmed', async (t) => {
  const { run_id } = await find('catalogue');
  const page = await signedIn(t, browser, `${oz.url}/runs?q=catalogue`);
  const tabTo = (text) =>
    eventually(`the focus is on ${text}`, async () => {
      await page.keyboard.press('Tab');
      return page.evaluate((text) => document.activeElement.textContent === text, text);
    });
  await tabTo('Update the dependencies of catalogue');
  await page.keyboard.press('Enter');
  await tabTo('Cancel run');
  await page.keyboard.press('Enter');
  await inspect(t, page, 'cancel');
  await page.keyboard.press('Escape');
  t.equal((await oz.show(run_id)).stop_reason, null);
  for (const key of ['Enter', 'Tab', 'Enter']) await page.keyboard.press(key);
  await sees(page.locator('.run-summary'), 'Cancelled');
  t.equal((await oz.finished(run_id)).outcome, 'cancelled');
});

await t.test('the list has pages', async (t) => {
  await Promise.all(Array.from({ length: 42 }, () => oz.dispatch({ script: 'idle' })));
  const page = await signedIn(t, browser, `${oz.url}/runs`);
  await page.getByRole('link', { name: 'Older' }).click();
  await sees(page, '2 runs on this page');
  await page.getByRole('link', { name: 'Newest' }).click();
  await sees(page, '50 runs on this page');
  t.equal(new URL(page.url()).search, '');
});

await t.test('a chosen theme is kept', async (t) => {
  const page = await signedIn(t, browser, oz.url);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.getByRole('button', { name: 'Use the dark theme' }).click();
  await page.reload();
  await page.getByRole('button', { name: 'Use the light theme' }).waitFor();
  t.not(await background(), light);
});
