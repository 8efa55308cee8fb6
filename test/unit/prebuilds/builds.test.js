import t from 'tap';
import { parse } from 'yaml';
import { standInPayload } from '#src/demo/payload.js';
import { BuildLog } from '#src/prebuilds/build-log.js';
import { isDue } from '#src/prebuilds/builds.js';
import { Masker } from '#src/runs/secrets/masker.js';
import { offlineApp } from '../../support/offline-app.js';

const [MINUTE, HOUR] = [60_000, 3_600_000];

t.test('when a prebuild is built', async (t) => {
  const image = { builtAt: 0, imageId: 'sha256:1' };
  const failed = (count) => ({ build: image, failure: { at: 0, count } });
  for (const [name, expected, record, wishes, now] of [
    ['never built', true, {}, {}, 0],
    ['fresh', false, { build: image }, {}, HOUR - 1],
    ['as old as refresh', true, { build: image }, {}, HOUR],
    ['outdated', true, { build: image }, { outdated: true }, 1],
    ['with every standby that it needs', false, { build: { builtAt: 0 } }, {}, 2 * HOUR],
    ['without one', true, { build: { builtAt: 0 } }, { lacksStandby: true }, 1],
    ['just failed', false, failed(1), { outdated: true, lacksStandby: true }, 29_000],
    ['just failed, and asked for', true, failed(1), { requested: true }, 1],
    ['failed once', true, failed(1), {}, 30_000],
    ['failed three times', false, failed(3), {}, MINUTE],
    ['failed very often', true, failed(5000), {}, HOUR],
  ])
    t.equal(isDue(HOUR, record, wishes, now), expected, name);
});

t.test('a log keeps its end, and masks a secret that arrives in pieces', async (t) => {
  const log = new BuildLog(new Masker(['a-long-secret']));
  for (let line = 0; line < 100; line++) log.write(Buffer.from(`${'x'.repeat(9999)}\n`));
  for (const piece of ['It is a-lo', 'ng-secret']) log.write(Buffer.from(piece));
  t.equal(log.fail(new Error('Cannot use a-long-secret')), 'Cannot use ***');
  t.match(log.text(), /^\[The start of the log is left out.\]\nx[^]*x\nIt is \*\*\*\n==> Cannot use \*\*\*\n$/);
  t.ok(log.text().length < 263_000);
});

t.test(
  'the API counts the use of each prebuild, and suggests settings for the busiest other environments',
  async (t) => {
    const prebuilds = [{ name: 'web', environment_id: 'E1', image: 'node:22', setup: ['make'] }];
    const { dispatch, request } = await offlineApp(t, { prebuilds, read_token: 'reader' });
    const odd = 'x: [\n# y';
    for (const environment of ['E1', 'E2', odd, odd, undefined])
      await dispatch(standInPayload({ warpUrl: 'https://warp.example', image: 'library/node:22', environment }));

    const { body } = await request('GET', '/v1/prebuilds', { token: 'reader' });
    t.hasStrict(body.prebuilds, [{ name: 'web', state: 'building', built_at: null, executions: 1, served: 0 }]);
    t.strictSame(
      body.suggestions.map(({ executions, settings }) => [executions, parse(settings).prebuilds[0].environment_id]),
      [
        [2, odd],
        [1, 'E2'],
      ],
    );
    t.equal((await request('POST', '/v1/prebuilds/web', { token: 'reader' })).status, 403);
    t.equal((await request('POST', '/v1/prebuilds/web')).status, 202);
    t.equal((await request('POST', '/v1/prebuilds/other')).status, 404);
  },
);
