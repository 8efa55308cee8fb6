import { join } from 'node:path';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { eventually } from '../../support/eventually.js';
import { TOKEN } from '../../support/harness.js';

const DESKTOP = { width: 1280, height: 860 };
const LOOKS = [
  ['dark', 'dark', DESKTOP],
  ['phone', 'light', { width: 375, height: 740 }],
  ['light', 'light', DESKTOP],
];

export async function launch(t) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ['--disable-gpu', '--disable-quic', '--disable-background-networking'],
  });
  t.teardown(() => browser.close());
  return browser;
}

/** A page in a profile of its own. The test fails if it throws, breaks its policy or asks another origin for anything. */
export async function visit(t, browser, url) {
  const context = await browser.newContext({
    viewport: DESKTOP,
    baseURL: url,
    locale: 'en-US',
    reducedMotion: 'reduce',
  });
  const page = await context.newPage();
  page.setDefaultTimeout(45_000);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on(
    'console',
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  page.on('request', (request) => {
    const asked = request.url();
    if (!asked.startsWith('data:') && new URL(asked).origin !== new URL(url).origin) faults.push(`asked for ${asked}`);
  });
  t.teardown(async () => {
    await context.close();
    if (faults.length > 0) throw new Error(faults.join('\n'));
  });
  await page.goto(url);
  return page;
}

export async function signIn(page, token = TOKEN) {
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
  return page;
}

export const signedIn = async (t, browser, url, token) => signIn(await visit(t, browser, url), token);

export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export const region = (page, name) => page.getByRole('region', { name, exact: true });

/** Waits until the list holds exactly these titles. */
export function lists(page, titles) {
  const shown = async () => JSON.stringify(await page.locator('.cell-run a').allTextContents());
  return eventually(`the list is ${titles.join(', ')}`, async () => (await shown()) === JSON.stringify(titles));
}

export const nextFrame = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

/** Checks the page as it stands in dark, on a phone and in light: axe finds nothing, and nothing sticks out sideways. */
export async function inspect(t, page, name) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  for (const [look, colorScheme, size] of LOOKS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    await nextFrame(page);
    const { SCREENSHOTS } = process.env;
    if (SCREENSHOTS)
      await page.screenshot({ path: join(SCREENSHOTS, `${name}-${look}.png`), fullPage: true, caret: 'initial' });
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ['violations'] }));
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    t.same(found, [], `${name} is accessible (${look})`);
    t.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} fits (${look})`);
  }
}
