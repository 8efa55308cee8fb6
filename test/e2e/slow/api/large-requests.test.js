import { setImmediate as nextTurn } from 'node:timers/promises';
import t from 'tap';
import { Type } from 'typebox';
import { violations } from '#src/config/violations.js';
import { Importer } from '#src/contracts/library/importer.js';
import { exportBundle } from '#src/contracts/library/bundle.js';
import { Presets } from '#src/contracts/library/presets.js';
import { fixture } from '../../../support/fixtures.js';
import { bundleOf, checks, contract, libraryOf } from '../../../support/library-fixtures.js';
import { offlineApp } from '../../../support/offline-app.js';

const { db, request } = await offlineApp(t);
const list = (length, item) => Array.from({ length }, (_, index) => item(index));
const fields = (count) => Object.fromEntries(list(count, (index) => [`k${index}`, 0]));
const raw = (changes) => ({ ...fixture('raw'), ...changes });
const withMcp = (mcp_servers) => raw({ task: { agent_config_snapshot: { mcp_servers } } });
const allowing = (constraints, patterns, pattern) => ({
  ...contract(),
  constraints: list(constraints, (index) => ({
    id: `c${index}`,
    description: 'Install nothing',
    rule: 'deny_install',
    allow_commands: list(patterns, () => pattern),
  })),
});

await t.test('an object with too many fields is refused on every route, before it is parsed', async (t) => {
  // A parser would stop at the missing end, and say so.
  const body = `{"contract":${JSON.stringify(fields(20_001))}`;
  const paths = ['validate/contracts', 'presets/verifiers/wide', 'library', 'rules/infer', 'rules/migrate', 'shares'];
  for (const path of ['/oz/dispatch', '/oz/cancel', ...paths.map((name) => `/v1/${name}`)]) {
    const refusal = { status: 400, body: { detail: 'limit of 20,000 fields in one object' } };
    t.match(await request('POST', path, { body }), refusal, path);
  }
  const within = raw({ unknown: { ...fields(19_998), inner: fields(20_000), text: ':'.repeat(30_000) } });
  t.equal((await request('POST', '/oz/dispatch', { body: within })).status, 202, 'each object counts for itself');
});

await t.test('a large request that is not valid is answered with its cause', async (t) => {
  const zeros = Array(2_000_000).fill(0);
  const VALIDATE = '/v1/validate/contracts';
  for (const [path, body, cause] of [
    [VALIDATE, { ...contract(), ...fields(19_000) }, /"k0".*is not known/],
    [VALIDATE, { ...contract(), criteria: zeros }, /"criteria".*more than 64 items/],
    [VALIDATE, { ...contract(), ['~/'.repeat(2_000_000)]: 0 }, /is not known/],
    [VALIDATE, allowing(64, 64, `rm ${'a '.repeat(490)}`), /joint limit of 64,000 characters/],
    [VALIDATE, contract({ checks: [{ id: 'unit', command: ':', timeout: '1s'.repeat(3_000_000) }] }), /a duration/],
    ['/v1/presets/verifiers/long', { checks: zeros }, /checks must not have more than 64 items/],
    ['/v1/rules/infer', { constraints: [{ description: '', paths: zeros }] }, /paths\[0\] must be a string/],
    ['/v1/shares', { contracts: zeros }, /contracts must not have more than 500 items/],
    ['/v1/library', { ...bundleOf(), contracts: zeros }, /limit of 2000 versions/],
    ['/oz/dispatch', raw({ contract: { ...contract(), constraints: zeros } }), /contract.constraints must not have/],
    ['/oz/dispatch', raw({ base_args: [...zeros.map(() => ''), 0] }), /base_args\[2000000\] must be a string/],
    ['/oz/dispatch', raw({ sidecars: [{ image: 'a', mount_path: '/a'.repeat(3000) }] }), /limit of 4,096 characters/],
    ['/oz/dispatch', withMcp(zeros), /mcp_servers is over the limit of 10,000 values/],
    ['/oz/dispatch', withMcp({ key: 'secret-line\n'.repeat(500_000) }), /mcp_servers is over the limit of 1 MiB/],
  ]) {
    const { text } = await request('POST', path, { body });
    t.match(text.slice(0, 500), cause, `${path}: ${cause.source}`);
  }
});

await t.test('a list of faults has an end', async (t) => {
  const { body } = await request('POST', '/v1/validate/contracts', { body: fields(19_000) });
  t.equal(body.faults.length, 256);
});

await t.test('finding a fault reads no more of a value than it must', async (t) => {
  const firstFaultOf = (schema, value) => {
    const read = new Set();
    const get = (target, key) => {
      if (/^k?\d+$/.test(String(key))) read.add(key);
      return target[key];
    };
    const [{ field }] = violations(schema, new Proxy(value, { get }));
    return { field, read: [...read] };
  };
  const zeros = Array(1000).fill(0);
  const closed = Type.Object({}, { additionalProperties: false });
  t.strictSame(firstFaultOf(closed, fields(1000)), { field: 'k0', read: ['k0'] });
  t.strictSame(firstFaultOf(Type.Array(Type.String()), zeros), { field: '[0]', read: ['0'] });
  t.strictSame(firstFaultOf(Type.Array(Type.Number(), { maxItems: 64 }), zeros), { field: '', read: [] });
});

const fullBundle = (name) =>
  bundleOf(Object.fromEntries(list(1999, (n) => [`${name}${n}@1`, allowing(8, 12, `npm install ${name}${n}`)])), {
    'unit@1': checks('theirs'),
  });

await t.test('a full bundle is planned between other requests', async (t) => {
  const { db, foundation } = await offlineApp(t);
  const importer = new Importer(db, new Presets(db), foundation.settings);
  const planned = importer.plan(fullBundle('first'), false);
  t.equal(await Promise.race([planned, nextTurn('another request')]), 'another request');
  t.equal((await planned).placements.length, 2000);
});

await t.test('imports that overlap end as if one had followed the other', async (t) => {
  const { bringIn, exported } = libraryOf((await offlineApp(t)).request);
  const answers = await Promise.all([bringIn(fullBundle('same')), bringIn(fullBundle('same'))]);
  t.strictSame(answers.map(({ body }) => body.added).sort(), [0, 2000]);
  t.equal((await exported()).contracts.length, 1999);
});

await t.test('a preset that is named many times is read once', async (t) => {
  await libraryOf(request).save('contracts/often', contract());
  const presets = new Presets(db);
  const lookUps = t.capture(presets, 'named', presets.named);
  const { contracts } = exportBundle(presets, { contracts: list(500, (n) => `often${' '.repeat(n)}`) });
  t.equal(contracts.length, 1);
  t.equal(lookUps().length, 1);
});
