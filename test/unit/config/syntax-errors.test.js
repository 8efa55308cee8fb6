import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { readYaml } from '#src/config/yaml-file.js';
import { parseBundle } from '#src/text/bundle-source.js';
import { offlineApp } from '../../support/offline-app.js';

const LINE_ENDS = ['\n', '\r\n', '\r'];
const BOM = '\ufeff';

/** Lines of JSON, and the fault in them. No message may quote `hunter2`. */
const BAD_JSON = [
  [['{', '  "a": "hunter2"', '  "b": 1', '}'], 'line 3, column 3: a comma is missing'],
  [['{', '  "a": ["hunter2",],', '}'], 'line 2, column 19: a value is expected'],
  [['{', '  "a": "hunter2",', '}'], 'line 3, column 1: a name in double quotes is expected'],
  [['{', '  "a": hunter2', '}'], 'line 2, column 8: this is no JSON value'],
  [['{', '  “hunter2”: 1', '}'], 'line 2, column 3: this is no JSON value'],
  [['{', '  "a": "hunter2', '}'], 'line 2, column 8: the string does not end'],
  [['{', '  "a": "C:\\hunter2"', '}'], 'line 2, column 8: the string has a backslash'],
  [['// hunter2', '{}'], 'line 1, column 1: JSON has no comments'],
  [['{', '  "a": "hunter2"'], 'line 2, column 17: a closing } is expected'],
  [['{}', '{}'], 'line 2, column 1: there is more after the end'],
];

function messageOf(read) {
  try {
    return { unexpected: read() };
  } catch (error) {
    return error.message;
  }
}

await t.test('a bundle and a request give the line and column of a syntax error, with any line ends', async (t) => {
  const { request } = await offlineApp(t);
  for (const [lines, fault] of BAD_JSON) {
    for (const end of LINE_ENDS) {
      const body = Buffer.from(BOM + lines.join(end));
      const { detail } = (await request('POST', '/v1/library', { body })).body;
      for (const message of [messageOf(() => parseBundle(body)), detail]) {
        t.match(message, fault);
        t.notMatch(message, 'hunter2');
      }
    }
  }
  t.throws(() => parseBundle(Buffer.from('')), /line 1, column 1: a value is expected/);
  t.throws(() => parseBundle(Buffer.from('['.repeat(100_000))), /nested too deeply/);
  t.throws(() => parseBundle(Buffer.from(`${BOM}{}`, 'utf16le')), /save it again as UTF-8/);
  t.strictSame(parseBundle(Buffer.from('{\r"a": 1\r}\r')), { a: 1 });
});

await t.test('so does a contract that a setting holds as JSON', async (t) => {
  await t.rejects(offlineApp(t, { default_contract: '{\n"title" "x"}' }), /line 2, column 9: a colon is expected/);
});

await t.test("so does a file of settings, a preset or a worker's configuration", async (t) => {
  const path = join(t.testdir(), 'file.yaml');
  const read = (text, options) => {
    writeFileSync(path, text);
    return readYaml(path, 'The file', options);
  };
  for (const [lines, fault] of [
    [['# A comment', 'a: 1', 'b: c: hunter2'], 'line 3, column 4: Nested mappings'],
    [['a:', '  b: 1', '  b: hunter2'], 'line 3, column 3: Map keys must be unique'],
    [['paths:', '  - *hunter2'], 'line 2, column 5: A value that begins with * needs quotes'],
    [['{', '  "a": "hunter2"', '  "b": 1', '}'], 'line 3, column 3: '],
    [['a: 1', 'token: |hunter2'], 'line 2, column 9: This text is not expected here'],
    [['a: 1', 'token: > hunter2'], 'line 2, column 10: This text is not expected here'],
    [['a: 1', 'token: !a!hunter2'], 'line 2, column 8: A value that begins with ! needs quotes'],
    [['a: 1', 'token: "\\Uhunter2x"'], 'line 2, column 9: A backslash'],
    [['%YAML hunter2', '---', 'a: 1'], 'line 1, column 7: A line that begins with %'],
    [['a:', '  <<: hunter2'], 'line 2, column 3: Only mappings can be merged'],
    [['a: &a hunter2', 'b:', '  <<: [*a]'], 'line 3, column 3: Only mappings can be merged'],
  ]) {
    for (const end of LINE_ENDS) {
      const message = messageOf(() => read(lines.join(end), { merge: true }));
      t.match(message, `${path}, ${fault}`);
      t.notMatch(message, 'hunter2');
    }
  }
  const merged = read('a: &a { x: 1 }\nb: &b { y: 2 }\nc:\n  <<: *a\n  <<: *b\n  a: 3', { merge: true });
  t.strictSame(merged.c, { x: '1', y: '2', a: '3' }, 'anchors and merges are no faults');
});
