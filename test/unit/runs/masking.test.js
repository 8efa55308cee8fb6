import fc from 'fast-check';
import t from 'tap';
import { Masker } from '#src/runs/secrets/masker.js';
import { secretValues } from '#src/runs/secrets/secret-values.js';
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
  t.doesNotThrow(() => fc.assert(fc.property(...property), { seed: 2027, numRuns: 1500 }), name);
// Few letters, so that secrets overlap, repeat and nearly match.
const word = (minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom('a', 'b', '\n', '€', '.'), minLength, maxLength });
const secrets = fc.array(word(4, 14), { minLength: 1, maxLength: 4 });
const output = (all) => fc.array(fc.oneof(word(0, 6), fc.constantFrom(...all))).map((parts) => parts.join(''));

holds(
  'no secret survives, and the result is the same wherever the stream is cut',
  secrets.chain((all) => fc.tuple(fc.constant(all), output(all), fc.array(fc.nat()))),
  ([all, text, cuts]) => {
    const masked = inChunks(new Masker(all), Buffer.from(text), cuts).toString();
    return all.every((secret) => !masked.includes(secret)) && masked === new Masker(all).mask(text);
  },
);

holds(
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
