import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { Harness } from '../../support/harness.js';
import { image } from '../../support/images.js';
import { inspect, launch, sees, signedIn } from './browser.js';

const [oz, browser] = await Promise.all([Harness.start(t), launch(t)]);

/** A way to the registry on which each connection stops after its first MiB, until `release` is called. */
async function heldRegistry(t) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  async function* hold(chunks) {
    let passed = 0;
    for await (const chunk of chunks) {
      if ((passed += chunk.length) > 2 ** 20) await released;
      yield chunk;
    }
  }
  const [host, port] = process.env.REGISTRY.split(':');
  const relay = createServer((socket) => pipeline(socket, connect(port, host), hold, socket, () => undefined).unref());
  await once(relay.listen(0, '127.0.0.1').unref(), 'listening');
  t.teardown(release);
  return { address: `127.0.0.1:${relay.address().port}`, release };
}

await t.test('a pull shows its progress, and then its share of the time', async (t) => {
  const large = await image('large', { files: { ballast: randomBytes(2 * 2 ** 20) } });
  await docker('push', large);
  await docker('rmi', large);
  const { address, release } = await heldRegistry(t);
  const id = await oz.dispatch({ image: large.replace(process.env.REGISTRY, address) });
  const page = await signedIn(t, browser, `${oz.url}/runs/${id}`);
  await sees(page.locator('.pull'), /iB of [\d.]+ MiB/);
  await inspect(t, page, 'run-pulling');
  release();
  await sees(page.locator('.phase-done'), '1 image pulled');
  await sees(page, 'The agent wrote nothing.');
  await oz.finished(id);
});

await t.test('a report that Warp does not take is shown as owed', async (t) => {
  oz.warp.decide = ({ kind }) => (kind === 'report-shutdown' ? 503 : undefined);
  await oz.dispatch({ title: 'Unreported' });
  const page = await signedIn(t, browser, oz.url);
  await sees(page.locator('.tiles'), /Reports owed\s*1/);
  await page.getByRole('link', { name: 'Reports owed' }).click();
  await page.getByRole('link', { name: 'Unreported' }).click();
  await sees(page, 'Warp has not been told yet');
  await sees(page, 'The agent wrote nothing.');
  await inspect(t, page, 'run-unreported');
});

await t.test('a slow answer, a failed one and an unknown run each have a state of their own', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/runs/no%2Fsuch`);
  await sees(page, 'Run not found');
  await inspect(t, page, 'run-unknown');
  let fail;
  const failing = new Promise((resolve) => (fail = resolve));
  await page.route('**/v1/runs', (route) => failing.then(() => route.abort()));
  await page.getByRole('link', { name: 'See all runs' }).click();
  await page.getByRole('status', { name: 'Loading the runs' }).waitFor();
  await inspect(t, page, 'runs-loading');
  fail();
  await sees(page, 'The server cannot be reached.');
  await page.unrouteAll({ behavior: 'wait' });
  await page.getByRole('button', { name: 'Try again' }).click();
  await sees(page, 'Unreported');
});

await t.test('an engine that is down is announced', async (t) => {
  await oz.stop();
  await oz.boot({ env: { DOCKER_HOST: `unix://${oz.folder}/absent.sock` } });
  const page = await signedIn(t, browser, oz.url);
  await sees(page, 'No agent can start');
  await sees(page.locator('.tiles'), /Engine\s*Down/);
  await sees(page, 'Start latency');
  await inspect(t, page, 'overview-engine-down');
});
