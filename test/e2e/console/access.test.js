import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import t from 'tap';
import { Harness, TOKEN } from '../../support/harness.js';
import { inspect, launch, region, sees, signedIn, signIn, visit } from './browser.js';

const READ = 'read-token-for-tests';
// Not localhost, which browsers treat as secure: this is the console as it is met over plain HTTP.
const [oz, browser] = await Promise.all([
  Harness.start(t, { read_token: READ }, { OZ_RUNTIME_LISTEN: `${process.env.HOST_IP}:0` }),
  launch(t),
]);
const id = await oz.started();

await t.test('signing in leaves the token in no address and in nothing that a script can read', async (t) => {
  const page = await visit(t, browser, `${oz.url}/runs/${id}`);
  const asked = [];
  page.on('request', (request) => asked.push(request.url()));
  for (const [token, message] of [
    ['“quoted”', 'Check what was pasted'],
    ['wrong', "not one of this runtime's"],
  ]) {
    await page.getByLabel('Token').fill(token);
    await page.keyboard.press('Enter');
    await sees(page, message);
  }
  await inspect(t, page, 'sign-in');
  await signIn(page, ` ${TOKEN} `);
  await page.reload();
  await sees(page, 'A stand-in run');
  t.same(await page.evaluate(() => [document.cookie, localStorage.length, sessionStorage.length]), ['', 0, 0]);
  t.notMatch(JSON.stringify([asked, await page.context().cookies(), await page.content()]), TOKEN);

  const other = await page.context().newPage();
  await other.goto('/');
  await other.getByRole('button', { name: 'Sign out' }).click();
  await other.getByLabel('Token').waitFor();
  await other.close();
  await sees(page, 'Your session has ended');
});

await t.test('the read token gets a console with nothing that writes', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/runs/${id}`, READ);
  await sees(page, 'Read-only');
  await sees(page.locator('.run-summary'), 'Running');
  t.equal(await page.getByRole('button', { name: 'Cancel run' }).count(), 0);
  await inspect(t, page, 'read-only');
});

await t.test('a page on another port of the same host can neither write nor frame', async (t) => {
  const site = createServer((_request, response) =>
    response.setHeader('content-type', 'text/html').end(`<iframe src="${oz.url}"></iframe>`),
  );
  await once(site.listen(0, process.env.HOST_IP), 'listening');
  t.teardown(() => site.close());
  const page = await (await signedIn(t, browser, oz.url)).context().newPage();
  await page.goto(`http://${process.env.HOST_IP}:${site.address().port}`);
  t.equal(await page.frames()[1].locator('#app').count(), 0);

  const answered = page.waitForResponse(`${oz.url}/oz/cancel`);
  const preflighted = await page.evaluate(
    async ([url, run_id]) => {
      const write = { method: 'POST', credentials: 'include', body: JSON.stringify({ run_id }) };
      await fetch(url, { ...write, mode: 'no-cors' }).catch(() => undefined);
      const headers = { 'content-type': 'application/json', 'x-oz-console': '1' };
      return fetch(url, { ...write, headers }).then(
        () => 'sent',
        () => 'blocked',
      );
    },
    [`${oz.url}/oz/cancel`, id],
  );
  t.equal((await answered).status(), 403);
  t.equal(preflighted, 'blocked');
  t.equal((await oz.show(id)).stop_reason, null);
});

await t.test('markup in a title, a prompt or a log stays text, and a script is no link', async (t) => {
  const markup = '<img src=x onerror=alert(1)><b>bold</b> &amp;';
  const runId = randomUUID();
  oz.warp.runs.set(runId, { session_link: 'javascript:alert(1)' });
  const run = await oz.run({ runId, title: markup + 'w'.repeat(150), prompt: markup, script: `echo '${markup}'` });
  const page = await signedIn(t, browser, `${oz.url}/runs`);
  await page.getByRole('link', { name: markup }).click();
  for (const scope of [page.getByRole('heading'), region(page, 'Prompt'), page.getByRole('log')])
    await sees(scope, markup);
  t.equal(await page.locator('main img, main b, a[href^=javascript]').count(), 0);
  t.match(page.url(), run.run_id);
  await inspect(t, page, 'markup');
});

await t.test('an agent that will not stop can be killed', async (t) => {
  const slow = await oz.started({ env: { STAND_IN_SNAPSHOT_SECS: '600' } });
  const page = await signedIn(t, browser, `${oz.url}/runs/${slow}`);
  for (const name of ['Cancel run', 'Kill now']) {
    await page.getByRole('button', { name }).click();
    await page.getByRole('dialog').getByRole('button', { name }).click();
    await page.getByRole('dialog').waitFor({ state: 'hidden' });
  }
  t.match(await oz.finished(slow), { outcome: 'cancelled', exit_code: 137 });
});

await t.test('the API reference works with nothing from another origin', async (t) => {
  const page = await visit(t, browser, `${oz.url}/docs`);
  await page.getByText('Hand a run over').click();
  await sees(page, 'Try it out');
  t.equal(await page.title(), 'oz-runtime API');
});
