import { readFileSync } from 'node:fs';
import t from 'tap';
import { eventually } from '../../support/eventually.js';
import { Harness } from '../../support/harness.js';
import { inspect, launch, nextFrame, region, sees, signedIn } from './browser.js';

const [oz, browser] = await Promise.all([Harness.start(t), launch(t)]);

/** The numbers and texts of the rows that are in view. */
const inView = (page) =>
  page.getByRole('log').evaluate((view) => {
    const { top, bottom } = view.getBoundingClientRect();
    return [...view.querySelectorAll('.row')]
      .filter((row) => row.getBoundingClientRect().bottom > top && row.getBoundingClientRect().top < bottom)
      .map((row) => ({ number: Number(row.firstChild.dataset.number), text: row.textContent }));
  });
const shows = (page, number) =>
  eventually(`line ${number} is in view`, async () => (await inView(page)).some((row) => row.number === number));

await t.test('100,000 coloured lines, some wrapped, can be scrolled, searched and downloaded', async (t) => {
  const line = String.raw`printf "\033[32mok\033[0m line %d %s\n", $1, ($1 % 25000 ? ($1 % 7 ? "" : sprintf("%0300d", 0)) : "nee\033[1mdle (a+b)\033[0m")`;
  const run = await oz.run({ script: `seq 100000 | awk '{ ${line} }'` });
  const page = await signedIn(t, browser, `${oz.url}/runs/${run.run_id}`);
  const log = page.getByRole('log');
  const began = Date.now();
  await shows(page, 100_000);
  t.comment(`loaded in ${Date.now() - began} ms`);
  t.ok((await page.locator('.row').count()) < 200, 'only the rows near the view are in the document');
  t.equal(
    await log
      .getByText('ok', { exact: true })
      .last()
      .evaluate((span) => getComputedStyle(span).color),
    'rgb(95, 214, 143)',
  );

  const scrolled = await log.evaluate(async (view) => {
    const frame = () => new Promise(requestAnimationFrame);
    view.scrollTop /= 2;
    await frame().then(frame);
    const [times, slips] = [[], []];
    for (let step = 0; step < 120; step++) {
      const row = [...view.querySelectorAll('.row')].find((each) => each.offsetTop >= view.scrollTop);
      const [top, start] = [row.getBoundingClientRect().top, performance.now()];
      view.scrollTop -= 150;
      await frame();
      times.push(performance.now() - start);
      slips.push(Math.abs(row.getBoundingClientRect().top - top - 150));
    }
    return { times: times.sort((a, b) => a - b), slip: Math.max(...slips) };
  });
  t.comment(
    `frames while scrolling: median ${scrolled.times[60].toFixed(1)} ms, 95th percentile ${scrolled.times[114].toFixed(1)} ms`,
  );
  t.ok(scrolled.slip <= 1, 'the text moves by just as much as it is scrolled');
  await log.press('Home');
  await shows(page, 1);

  const search = page.getByRole('searchbox');
  await search.fill('NEEDLE (a+b)');
  await sees(page, '1 of 4');
  await shows(page, 25_000);
  t.equal((await page.locator('.current mark').allTextContents()).join(''), 'needle (a+b)');
  await search.press('Enter');
  await shows(page, 50_000);
  await inspect(t, page, 'log-search');
  await page.getByRole('button', { name: 'Previous match' }).click({ clickCount: 2 });
  await sees(page, '4 of 4');
  await search.fill('absent');
  await sees(page, 'No matches');

  await log.getByRole('link', { name: 'Line 99999' }).click();
  t.match(page.url(), /\?execution_id=1#L99999$/);
  await page.goto(page.url().replace('L99999', 'L77777'));
  await page.reload();
  await shows(page, 77_777);
  t.match(await page.locator('.row.current').textContent(), 'line 77777');

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'Download' }).click(),
  ]);
  t.ok(readFileSync(await download.path(), 'utf8') === run.log, 'the download is the whole log');
});

await t.test(
  'a live log is followed, stays put when scrolled back, and resumes after a restart or a hidden tab',
  async (t) => {
    const id = await oz.started({
      script: 'i=0; while :; do i=$((i + 1)); echo "tick $i"; [ $i -lt 200 ] || sleep 0.1; done',
    });
    const page = await signedIn(t, browser, `${oz.url}/runs/${id}`);
    const count = async () => parseInt((await page.locator('.log-size').innerText()).replace(',', ''));
    const grows = async (by) => {
      const goal = (await count()) + by;
      await eventually('the log has grown', async () => (await count()) >= goal);
      return goal;
    };
    const newest = async () => (await inView(page)).at(-1)?.number;
    await eventually('the end is in view', async () => (await newest()) > 205);

    await page.getByRole('log').hover();
    await page.mouse.wheel(0, -1000);
    await page.getByRole('button', { name: 'Follow', pressed: false }).waitFor();
    await grows(10);
    const reading = await inView(page);

    oz.env.OZ_RUNTIME_LISTEN = new URL(oz.url).host;
    await oz.stop('SIGKILL');
    await sees(page, 'Reconnecting to the server');
    await sees(region(page, 'Log'), 'Reconnecting');
    const resumed = page.waitForResponse((response) => response.url().includes('/logs'));
    await oz.boot();
    t.match((await resumed).request().headers()['last-event-id'], /^\d+-\d+$/);
    const goal = await grows(20);
    t.same(await inView(page), reading);

    // A headless browser's tabs are never hidden, so the page is told that it is.
    const hide = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, 'hidden', { value, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, value);
    await Promise.all([page.waitForEvent('requestfailed', (request) => request.url().includes('/logs')), hide(true)]);
    await hide(false);
    await grows(5);

    await page.getByRole('button', { name: 'Follow' }).click();
    await eventually('the end is in view', async () => (await newest()) >= goal);
    await nextFrame(page);
    t.same(
      (await inView(page)).filter(({ number, text }) => text !== `tick ${number}`),
      [],
      'no line is lost or repeated',
    );
    await page.getByText('Reconnecting').first().waitFor({ state: 'detached' });
  },
);
