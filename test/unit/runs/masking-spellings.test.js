import { execFile } from 'node:child_process';
import { once } from 'node:events';

import { createServer } from 'node:http';
import { promisify } from 'node:util';
import t from 'tap';
import { Masker } from '#src/runs/secrets/masker.js';
import { fixture } from '../../support/fixtures.js';

// The fixture holds what Go and Python really printed for this secret.
const recorded = fixture('spellings');
const { secret } = recorded;
const masker = new Masker([secret]);

async function bash(script, env) {
  const { stdout, stderr } = await promisify(execFile)('bash', ['--norc', '-c', script], {
    env: { PATH: process.env.PATH, ...env },
  });
  return stdout + stderr;
}

await t.test('what Go and Python print', async (t) => {
  for (const [tool, text] of Object.entries(recorded.printed))
    t.match(masker.mask(text), /^(u:)?["'\\]*\*\*\*["'\\]*$/, tool);
});

await t.test("PHP's JSON, which also escapes a slash", async (t) => {
  t.equal(new Masker(['ab/cd&é']).mask(String.raw`{"a":"ab\/cd&\u00e9"}`), '{"a":"***"}');
});

await t.test("what a browser's URL functions print", async (t) => {
  const encoded = {
    encodeURI: encodeURI(secret),
    encodeURIComponent: encodeURIComponent(secret),
    form: new URLSearchParams({ a: secret }).toString().slice(2),
    password: Object.assign(new URL('https://example.test'), { password: secret }).password,
    query: Object.assign(new URL('https://example.test'), { search: secret }).search.slice(1),
    path: Object.assign(new URL('scheme://example.test'), { pathname: secret }).pathname.slice(1),
  };
  for (const [name, text] of Object.entries(encoded)) {
    t.equal(masker.mask(text), '***', name);
    if (!['password', 'query', 'path'].includes(name))
      t.equal(masker.mask(text.replace(/%../g, (hex) => hex.toLowerCase())), '***', `${name} in lower case`);
  }
});

await t.test('what bash prints, alone and inside JSON', async (t) => {
  const scripts = ['set -x; : "$S"', 'set -x; : ": $S"', 'printf %q "$S"', 'echo "${S@Q}"', 'declare -p S'];
  for (const S of [secret, "it's\tan\x1bé\\word", "'quoted'", '#a=~b:~c~d'])
    for (const LC_ALL of ['C', 'C.UTF-8'])
      for (const script of scripts) {
        const printed = await bash(script, { S, LC_ALL });
        for (const text of [printed, JSON.stringify(printed).replace(/\\n"$/, '')])
          t.match(new Masker([S]).mask(text), /^"?(declare -x S=)?[+: $'"\\]*\*\*\*['"\\\n]*$/, `${LC_ALL}: ${text}`);
      }
});

await t.test('what curl sends', async (t) => {
  const server = createServer((request, response) => response.end()).listen(0, '127.0.0.1');
  t.teardown(() => server.close());
  await once(server, 'listening');
  const URL = `http://127.0.0.1:${server.address().port}/`;
  for (const NAME of ['a', 'ab', 'abc']) {
    const printed = await bash('curl -qsvG -u "$NAME:$S" --data-urlencode "key=$S" "$URL"', { S: secret, NAME, URL });
    t.match(masker.mask(printed), '> GET /?key=*** HTTP');
    t.match(masker.mask(printed), /Authorization: Basic \w{3,6}\*\*\*\w?=*\r\n/);
  }
});

await t.test('base64', async (t) => {
  for (const password of ['hunt', 'hunter2', '???>>>???>>>', secret])
    for (const user of ['a', 'ab', 'abc'])
      for (const after of ['', '\n', 'more'])
        for (const encoding of ['base64', 'base64url']) {
          const masked = new Masker([password]).mask(Buffer.from(`${user}:${password}${after}`).toString(encoding));
          t.match(masked, /^[\w+/-]{2,6}\*\*\*[\w+/-]{0,7}=*$/, `${encoding} of ${user}:${password}`);
        }
  const S = secret.repeat(4);
  t.match(new Masker([S]).mask(await bash('echo "$S" | base64', { S })), /^\*\*\*.{0,4}\n$/, 'in lines of 76');
});
