import t from 'tap';
import { offlineApp } from '../../support/offline-app.js';

const { request } = await offlineApp(t);
const get = (path) => request('GET', path, { token: null });

await t.test(
  'each page is served with no token, under a policy that allows nothing inline and no framing',
  async (t) => {
    for (const path of ['/', '/runs', '/runs/a%2Fb']) {
      const { status, headers } = await get(path);
      t.same([status, headers['cache-control']], [200, 'no-store']);
      t.match(headers['content-security-policy'], /^default-src 'none';.* frame-ancestors 'none'/);
      t.notMatch(headers['content-security-policy'], /unsafe|\*|https?:/);
    }
  },
);

await t.test('its assets can be cached for good, and no other file can be had', async (t) => {
  const assets = (await get('/')).text.match(/\/assets\/[^"]+/g);
  t.equal(assets.length, 3);
  for (const path of assets) t.match(await get(path), { status: 200, headers: { 'cache-control': /immutable/ } });
  for (const path of ['/assets/absent.js', '/assets/..%2F..%2Fapi%2Fapp.js', '/assets/', '/index.html'])
    t.match(await get(path), { status: 404, headers: { 'cache-control': 'no-store' } }, path);
});
