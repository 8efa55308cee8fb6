import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import t from 'tap';
import { loadSettings } from '#src/config/settings.js';
import { coversImages, matchesNoImage } from '#src/image-names/patterns.js';
import { imageMatcher } from '#src/image-names/rules.js';

const file = join(t.testdir(), 'settings.yaml');
const DIGEST = `sha256:${'ab'.repeat(32)}`;
const REST = { contract_rules: { contract: 'careful' }, sizes: { memory: '1g' } };

/** The message that stops the start, if any. */
function refusal(setting, ...matchers) {
  writeFileSync(file, JSON.stringify({ [setting]: matchers.map((one) => ({ ...one, ...REST[setting] })) }));
  try {
    loadSettings({ OZ_RUNTIME_CONFIG: file });
    return undefined;
  } catch (error) {
    return error.message;
  }
}

const images = (...patterns) => patterns.map((image) => ({ image }));

for (const setting of Object.keys(REST)) {
  await t.test(`an entry of ${setting} that can never match stops the start`, async (t) => {
    for (const [metadata, cause] of [
      [{ WARP_METADATA_TEAM: 'web' }, 'without WARP_METADATA_. Write "team"'],
      [{ kind: 'a', Warp_Metadata_Team: 'web' }, 'Write "team"'],
      [{ 'team=web': '' }, 'Write each as `key: value`'],
      [{ team: 'a\0' }, 'has a NUL'],
      [{ team: 'web', TEAM: 'ml' }, '"team" is given twice'],
    ]) {
      t.match(refusal(setting, { metadata }), `${setting}[0].metadata can never match: `);
      t.match(refusal(setting, { metadata }), cause);
    }
    const misspelt = ['Ubuntu', 'corp.example/Team/*', 'https://corp.example/*', 'ubuntu, debian', 'corp.example//*'];
    const malformed = ['!ubuntu', '^ubuntu.*$', 'ubuntu:', 'a:1:*', 'a@sha256:abc', 'a@v*', '/app', 'a.example:x/*'];
    for (const image of [...misspelt, ...malformed])
      t.match(refusal(setting, { image }), `${setting}[0].image can never match: no image reference fits`, image);

    for (const pair of [
      [{}, { image: 'ubuntu' }],
      [{ image: '*' }, { metadata: { team: 'web' } }],
      [{ metadata: { team: 'web' } }, { image: 'ubuntu', metadata: { TEAM: 'web', kind: 'fix' } }],
      images('ubuntu', 'docker.io/library/ubuntu:22.04'),
      images('ubuntu', `ubuntu@${DIGEST}`),
      images('corp.example/', 'Corp.Example/web/*'),
      images('*.example/*', 'corp.example/{a,b}'),
      images('corp.example/*/app', 'corp.example/*/app:1.*'),
    ]) {
      t.match(
        refusal(setting, ...pair),
        `${setting}[1] can never match: ${setting}[0] matches all`,
        JSON.stringify(pair),
      );
    }
  });

  await t.test(`an entry of ${setting} that can match is accepted`, async (t) => {
    const plain = ['*', 'docker.io/*', 'Corp.Example/*', 'corp.example:*/*', 'app*RC', '*:5000/*', '[::1]:5000/*'];
    const others = ['a@*', 'a@sha256:ab*', `a:1@${DIGEST}`, '{ubuntu,debian}', 'node:2?', 'a-*-b', 'corp.example/'];
    for (const image of [...plain, ...others]) t.equal(refusal(setting, { image }), undefined, image);
    const metadata = { 'cost-centre': '', 'a b': 'Two\nlines', warp_team: 'a=b', team: 'web', TEAM: 'web' };
    t.equal(refusal(setting, { metadata }), undefined);

    for (const pair of [
      [{ image: 'ubuntu' }, {}],
      [{ metadata: { team: 'web' } }, { metadata: { team: 'Web' } }],
      [{ metadata: { team: 'web', kind: 'fix' } }, { metadata: { team: 'web' } }],
      images('ubuntu:latest', 'ubuntu'),
      images('ubuntu:*', 'ubuntu'),
      images('docker.io/*', '*'),
      images('corp.example/web/*', 'corp.example/*'),
      images('corp.example/?', 'corp.example/*'),
      images('corp.example/*', 'corp.example:5000/*'),
    ]) {
      t.equal(refusal(setting, ...pair), undefined, JSON.stringify(pair));
    }
  });
}

await t.test('a worker_id must be one that a worker can have', async (t) => {
  const byWorker = (...ids) => refusal('contract_rules', ...ids.map((worker_id) => ({ worker_id })));
  t.match(byWorker('warp-pool'), "contract_rules[0].worker_id can never match: Warp's worker refuses");
  for (const id of ['east\nwest', 'a'.repeat(257)]) t.match(byWorker(id), 'at most 256 characters and no control');
  t.match(byWorker('east', 'east'), 'contract_rules[1] can never match');
  t.equal(byWorker('Warp-pool', 'my-warp', 'east', undefined), undefined);
});

await t.test('no pattern that matches an image is taken for one that cannot, or for a shadowed one', async (t) => {
  const references = ['ubuntu:22.04', 'team/app-x_y:V1-RC', 'Corp.example:5000/a.b/c6', `corp.example/a/c6@${DIGEST}`];
  const cuts = fc.array(fc.tuple(fc.nat(40), fc.nat(12)), { maxLength: 3 });
  const withStars = (text, list) =>
    list.reduce((to, [at, length]) => `${to.slice(0, at)}*${to.slice(at + length)}`, text);
  let covered = 0;
  const property = fc.property(fc.constantFrom(...references), cuts, cuts, (reference, first, second) => {
    const [wide, narrow] = [withStars(reference, first), withStars(reference, second)];
    const matched = references.filter(imageMatcher(narrow));
    if (matched.length > 0 && matchesNoImage(narrow)) return false;
    if (!coversImages(wide, narrow)) return true;
    covered++;
    return matched.every(imageMatcher(wide));
  });
  await fc.assert(property, { numRuns: Number(process.env.RUNS ?? 2000), seed: 1 });
  t.ok(covered > 100);
});
