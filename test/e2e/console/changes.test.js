import { readFileSync } from 'node:fs';
import t from 'tap';
import { SHOP_FIX } from '#src/demo/sample-repository.js';
import { eventually } from '../../support/eventually.js';
import { Harness } from '../../support/harness.js';
import { end, shopAgents, verify } from '../../support/shop-agent.js';
import { inspect, launch, nextFrame, region, sees, signedIn } from './browser.js';

const READER = 'a-token-that-only-reads';
const [oz, browser] = await Promise.all([Harness.start(t, { read_token: READER, diff_limit: '8MiB' }), launch(t)]);
const { start } = await shopAgents(t, oz);
const open = (t, { id }, token) => signedIn(t, browser, `${oz.url}/runs/${id}`, token);
const viewOf = (page) => page.getByRole('group', { name: /^Changed files/ });
const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

/** The rows in view, each as its line numbers, its sign and its text. */
const inView = (page) =>
  viewOf(page).evaluate((view) => {
    const { top, bottom } = view.getBoundingClientRect();
    const marks = (row) => [...row.querySelectorAll('[data-mark]')].map(({ dataset }) => dataset.mark);
    return [...view.querySelectorAll('[data-position]')]
      .filter((row) => row.getBoundingClientRect().bottom > top && row.getBoundingClientRect().top < bottom)
      .map((row) => [...marks(row), row.textContent].join('|'));
  });
const shows = (page, pattern) =>
  eventually(`${pattern} is in view`, async () => (await inView(page)).some((row) => pattern.test(row)));

await t.test('the changes are shown by file as text, follow the run, and download as a patch', async (t) => {
  const agent = await start(t);
  const page = await open(t, agent);
  const card = region(page, 'Changes');
  await sees(card, 'No file has changed');
  await inspect(t, page, 'changes-empty');

  await agent.shell(SHOP_FIX);
  await verify(agent);
  await shows(page, /^3\|−\|.*Math\.floor/);
  await shows(page, /^3\|\+\|.*Math\.round/);
  await shows(page, /^4\|4\|\}$/);

  await agent.shell(String.raw`git mv package.json project.json; git commit -qam Round; chmod +x .gitignore
    printf '<img src=x onerror=alert(1)>\033[2J\342\200\256evil' >"$(printf '<b>new\nline')"; printf '\0\1' >logo.png`);
  await press(page, 'Refresh the changes');
  await sees(card, '5 files +2 −1');
  const text = await viewOf(page).innerText();
  t.match(text, '<b>new<U+000A>line Added');
  t.match(text, '<img src=x onerror=alert(1)><U+001B>[2J<U+202E>evil');
  t.match(text, 'No newline at end of file');
  t.match(text, 'logo.png Added, binary');
  t.match(text, '.gitignore Modified, mode 100644 to 100755');
  t.match(text, 'package.json → shop/project.json Renamed');
  t.equal(await card.locator('img, b').count(), 0);
  await inspect(t, page, 'changes');

  await agent.shell('head -c 3000000 /dev/urandom >dump.bin');
  await end(agent);
  await sees(card, /dump\.bin, because it is over a quarter of diff_limit/);
  await card.getByRole('button', { name: 'Refresh the changes' }).waitFor({ state: 'detached' });
  const download = async (name) => {
    const [file] = await Promise.all([page.waitForEvent('download'), card.getByRole('link', { name }).click()]);
    return readFileSync(await file.path());
  };
  t.equal(String(await download('Download the patch')), await oz.get(`/v1/runs/${agent.id}/diff`));
  t.ok((await download(/last checkpoint/)).includes('dump.bin'));
  await inspect(t, page, 'changes-left-out');

  const reader = await open(t, agent, READER);
  await reader.getByRole('link', { name: /See the last checkpoint/ }).click();
  await sees(reader.locator(':target'), /^Checkpoint \d+$/);
});

await t.test('10,000 lines, 3,000 files and a line of a million characters keep the document small', async (t) => {
  const agent = await start(t);
  await agent.shell(String.raw`seq 10000 | awk '{ printf "line %d %s\n", $1, ($1 % 7 ? "" : sprintf("%0300d", 0)) }' >a.txt
    { head -c 1000000 /dev/zero | tr '\0' x; echo END; } >b.min.js
    mkdir many; for n in $(seq 1000 3999); do printf '%s\n' one two "of $n" >many/$n; done`);
  await end(agent);
  const page = await open(t, agent);
  const [card, view] = [region(page, 'Changes'), viewOf(page)];
  await sees(card, '3,002 files +19,001 −0');

  const scrollUpFrom = (share) =>
    view.evaluate(async (view, share) => {
      const frame = () => new Promise(requestAnimationFrame);
      view.scrollTop = view.scrollHeight * share;
      await frame().then(frame).then(frame);
      const most = { slip: 0, rows: 0, characters: 0 };
      const times = [];
      for (let step = 0; step < 60; step++) {
        const rows = [...view.querySelectorAll('[data-position]')];
        const row = rows.find((each) => each.offsetTop + each.offsetHeight > view.scrollTop);
        const [top, began] = [row.getBoundingClientRect().top, performance.now()];
        view.scrollTop -= 150;
        await frame();
        times.push(performance.now() - began);
        most.slip = Math.max(most.slip, Math.abs(row.getBoundingClientRect().top - top - 150));
        most.rows = Math.max(most.rows, rows.length);
        most.characters = Math.max(most.characters, view.textContent.length);
      }
      return { ...most, median: times.sort((a, b) => a - b)[30] };
    }, share);
  for (const [where, share] of [
    ['one file', 0.2],
    ['one line', 0.41],
    ['many files', 0.8],
  ]) {
    const { slip, rows, characters, median } = await scrollUpFrom(share);
    t.comment(`${where}: median frame ${median.toFixed(1)} ms, ${rows} rows, ${characters} characters`);
    t.ok(slip <= 1, `in ${where}, the text moves by just as much as it is scrolled`);
    t.ok(rows <= 150 && characters <= 150_000, `in ${where}, only what is near the view is in the document`);
  }
  await sees(card.getByRole('status'), /of 3,002 shop\/many\//);

  await view.press('End');
  await shows(page, /^3\|\+\|of 3999$/);
  await view.press('Home');
  await sees(card, '1 of 3,002 shop/a.txt');
  await view.press('n');
  await shows(page, /^1\|\+\|xxx/);
  await inspect(t, page, 'changes-long-line');
  await view.press('Enter');
  await shows(page, /^shop\/many\/1000 Added/);
  await view.press('p');
  await shows(page, /^1\|\+\|line 1 $/);
  await press(page, 'Collapse all');
  await nextFrame(page);
  t.same((await inView(page)).slice(0, 3), [
    'shop/a.txt Added+10,000 −0',
    'shop/b.min.js Added+1 −0',
    'shop/many/1000 Added+3 −0',
  ]);
  await inspect(t, page, 'changes-collapsed');

  await page.getByLabel('Filter the files').fill('MANY/2345');
  await view.getByRole('button', { name: /many\/2345/ }).click();
  await shows(page, /of 2345$/);
  await page.getByLabel('Filter the files').fill('absent');
  await sees(card, 'No changed file has that in its path');
});

await t.test('the view says that it is loading, that it failed, and why there is nothing', async (t) => {
  const agent = await start(t);
  const page = await signedIn(t, browser, `${oz.url}/runs`);
  const held = [];
  await page.route(/\/changes\?/, (route) => void held.push(route));
  await page.goto(`/runs/${agent.id}`);
  const card = region(page, 'Changes');
  await card.getByRole('status', { name: 'Loading the changes' }).waitFor();
  await eventually('the changes are asked for', () => held.length > 0);
  const fail = (route) => route.fulfill({ status: 503, json: { detail: 'The engine is down.' } });
  await page.route(/\/changes\?/, fail);
  await fail(held[0]);
  await sees(card, 'The engine is down.');
  await inspect(t, page, 'changes-failed');
  await page.unrouteAll();
  await press(card, 'Try again');
  await sees(card, 'No file has changed');

  await oz.request('PUT', '/v1/drain');
  const queued = await oz.dispatch({ contract: { title: 'Waiting', objective: 'It starts' } });
  const { status, body } = await oz.request('GET', `/v1/runs/${queued}/changes`);
  t.equal(status, 404);
  await page.goto(`/runs/${queued}`);
  await sees(card, body.detail);
});
