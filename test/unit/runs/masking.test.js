import { createHash } from 'node:crypto';
import * as fc from 'fast-check';
import t from 'tap';
import { Masker } from '#src/runs/secrets/masker.js';
import { SecretFinder } from '#src/runs/secrets/secret-finder.js';
import { secretValues } from '#src/runs/secrets/secret-values.js';
import { spellings } from '#src/runs/secrets/spellings.js';
import { fixture } from '../../support/fixtures.js';

function inChunks(masker, bytes, cuts) {
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  let held = Buffer.alloc(0);
  const pieces = ends.map((end, index) => {
    const result = masker.split(
      Buffer.concat([held, bytes.subarray(ends[index - 1] ?? 0, end)]),
      index === ends.length - 1,
    );
    held = result.held;
    return result.masked;
  });
  return Buffer.concat(pieces);
}

const holds = (name, ...property) =>
  t.resolves(fc.assert(fc.property(...property), { seed: 2027, numRuns: 500 }), name);
// Few letters, so that secrets overlap, repeat and nearly match.
const word = (minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom('a', 'b', '\n', '€', '.'), minLength, maxLength });
const secrets = fc.array(word(4, 14), { minLength: 1, maxLength: 4 });
const output = (all) => fc.array(fc.oneof(word(0, 6), fc.constantFrom(...all))).map((parts) => parts.join(''));

await holds(
  'no secret survives, and the result is the same wherever the stream is cut',
  secrets.chain((all) => fc.tuple(fc.constant(all), output(all), fc.array(fc.nat()))),
  ([all, text, cuts]) => {
    const masked = inChunks(new Masker(all), Buffer.from(text), cuts).toString();
    return all.every((secret) => !masked.includes(secret)) && masked === new Masker(all).mask(text);
  },
);

const awkward = fc.string({ unit: fc.constantFrom(...'aZ7 \n\t\'"\\/&%+~!é😀'), minLength: 4, maxLength: 70 });
await holds(
  'each spelling is masked whole, wherever the stream is cut',
  awkward.filter((secret) => secret.trim() === secret),
  fc.array(fc.nat(), { minLength: 1, maxLength: 5 }),
  fc.array(fc.nat(), { maxLength: 30, size: 'max' }),
  (secret, picks, cuts) => {
    const all = spellings([secret]);
    const text = picks.map((pick) => `<${all[pick % all.length]}>\n`).join('');
    return inChunks(new Masker([secret]), Buffer.from(text), cuts).toString() === '<***>\n'.repeat(picks.length);
  },
);

await holds(
  'the finder covers the same bytes as a plain search',
  fc.array(word(1, 9), { maxLength: 8 }).chain((all) => fc.tuple(fc.constant(all), output([...all, 'a']))),
  ([all, text]) => {
    const bytes = Buffer.from(text);
    const [expected, found] = [Buffer.alloc(bytes.length), Buffer.alloc(bytes.length)];
    for (const secret of all)
      for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + 1))
        expected.fill(1, at, at + Buffer.byteLength(secret));
    for (const [start, end] of new SecretFinder(all).scan(bytes).spans) found.fill(1, start, end);
    return found.equals(expected);
  },
);

await t.test('secrets that outgrow the automaton are all masked', async (t) => {
  const hash = (index) => createHash('sha256').update(String(index)).digest('hex');
  const many = Array.from({ length: 3000 }, (_, index) => `shared-prefix-${hash(index)}`);
  t.ok(new Masker(many).mask(`${many.join(' ')} shared-prefix-`) === `${'*** '.repeat(3000)}shared-prefix-`, 'many');
  const long = many.slice(0, 1500).join('');
  const cuts = [1000, 40_000, 70_000, 100_000];
  t.match(inChunks(new Masker([long]), Buffer.from(`<${long}>`), cuts).toString(), /^<\*+>$/, 'one long one');
});

await holds(
  'output with no secret passes unchanged, even if it is not UTF-8',
  fc.uint8Array({ maxLength: 200 }),
  fc.array(fc.nat()),
  (bytes, cuts) => inChunks(new Masker(['no-such-secret']), Buffer.from(bytes), cuts).equals(bytes),
);

await t.test('secrets are masked and ordinary values are not', async (t) => {
  const raw = fixture('raw');
  const pem =
    '-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEF\nAASCBKcwggSjAgEAAoIBAQC7\n-----END PRIVATE KEY-----';
  const env = {
    ...raw.env,
    DEBUG: 'true',
    PEM: pem,
    ACCOUNT: JSON.stringify({ type: 'service_account', private_key_id: 'deadbeefcafe' }, null, 2),
    DATABASE_URL: 'postgres://app:p%40ssw0rd@db.example/app',
    DB_PASSWORD: 'hunter2',
    HTTPS_PROXY: 'http://proxy.example:3128',
    HOOK: 'https://hooks.example/T000/B000/XXXX',
    DOTENV: 'MODE=fast\nDATABASE_URL=postgres://app:in-a-line@db/x',
    QUOTED: 'say "open sesame"',
  };
  const args = [
    ...raw.base_args,
    '--mcp={"db":{"command":"/usr/bin/server","args":["--api-key=abc123","--dsn=postgres://app:in-a-flag@db"],"env":{"PIN":"8675309"}}}',
  ];
  const mcp = { other: { url: 'https://other.example/mcp?token=in-the-query' } };
  const masker = new Masker(secretValues({ args, env: Object.entries(env), mcp }, [raw.run_id, raw.server_root_url]));

  const hidden = [
    'example-api-key',
    'example-workload-token',
    'example-forge-token',
    'example-mcp-secret',
    'Bearer example-mcp-secret',
    pem,
    'AASCBKcwggSjAgEAAoIBAQC7',
    'deadbeefcafe',
    'p@ssw0rd',
    'p%40ssw0rd',
    'hunter2',
    env.HOOK,
    'abc123',
    '8675309',
    'in-the-query',
    'in-a-line',
    'in-a-flag',
    'say \\"open sesame\\"',
  ];
  for (const secret of hidden) t.equal(masker.mask(`<${secret}>`), '<***>', secret.slice(0, 30));
  const readable = [
    '0',
    '1',
    'true',
    raw.run_id,
    'https://warp.example',
    'BUG-17',
    '{\n}',
    'service_account',
    env.HTTPS_PROXY,
    '/usr/bin/server',
    'claude',
    'team:edit',
  ];
  for (const value of readable) t.equal(masker.mask(value), value, value);
});
