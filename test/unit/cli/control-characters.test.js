/* eslint-disable no-control-regex -- they are what is looked for */
import * as fc from 'fast-check';
import t from 'tap';
import { oneLine, plain, PlainStream, safeJson } from '#src/cli/render/control-characters.js';
import { duration } from '#src/text/duration.js';

const CONTROL = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]/;
const parts = [
  '\x1b',
  '[',
  ']',
  '31',
  ';',
  'm',
  '2J',
  '\x07',
  '\\',
  '\r',
  '\n',
  '\x9b',
  '\b',
  'P',
  'é',
  ' ',
  '\u202e',
  '\x1b[1m',
];
const hostile = fc.array(fc.constantFrom(...parts), { maxLength: 12 }).map((chosen) => chosen.join(''));

function streamed(pieces, colours) {
  const stream = new PlainStream(colours);
  return pieces.map((piece) => stream.push(piece)).join('') + stream.end();
}

t.test('sequences go whole, and colours stay only where asked for', async (t) => {
  const text = 'a\x1b]0;new title\x07b\x1b[2J\x1b[38;5;9mc\x1b(0\td\r\ne\rf';
  t.equal(plain(text), 'abc\td\ne\nf');
  t.equal(plain(text, true), 'ab\x1b[38;5;9mc\td\ne\nf');
  t.equal(oneLine(text), 'abc d e f');
  t.equal(streamed([...text], true), `${plain(text, true)}\x1b[0m`, 'also when it comes a character at a time');
});

t.test('however text is cut up, nothing but colour reaches the terminal', async (t) => {
  const property = fc.property(fc.array(hostile), (pieces) => {
    const json = safeJson(pieces);
    return (
      !CONTROL.test(streamed(pieces, false) + streamed(pieces, true).replace(/\x1b\[[\d;:]*m/g, '') + json) &&
      JSON.parse(json).join() === pieces.join()
    );
  });
  await t.resolves(fc.assert(property, { seed: 4, numRuns: 2000 }));
});

t.test('a duration has its two largest units', async (t) => {
  t.same(
    [0, 999, 1000, 61_000, 3_601_000, 90_000_000].map((ms) => duration(ms)),
    ['0ms', '999ms', '1s', '1m1s', '1h', '1d1h'],
  );
});
