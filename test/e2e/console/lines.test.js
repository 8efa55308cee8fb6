import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import * as fc from 'fast-check';
import t from 'tap';

// The console is only built as a whole, so the parts that need no browser are bundled here.
const { outputFiles } = buildSync({
  stdin: {
    contents: "export * from './lines.ts'; export * from './search.ts';",
    resolveDir: fileURLToPath(new URL('../../../src/console/log', import.meta.url)),
  },
  bundle: true,
  format: 'esm',
  write: false,
});
const { Lines, Search } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);

function read(...pieces) {
  const lines = new Lines();
  for (const piece of pieces) lines.append(piece);
  return lines;
}
const texts = (...pieces) => read(...pieces).all.map(({ text }) => text);

await t.test('output reads as it would in a terminal', async (t) => {
  t.same(texts('a\r\n\nb\r\r\nc'), ['a', '', 'b', 'c']);
  t.same(texts('10%\r', '50%\r100%\n'), ['100%']);
  t.same(texts('\x1b]0;title\x07\x1b[2K\x1b(B\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\\x07\n'), ['link']);
  t.same(texts('cut \x1b[3'), ['cut ']);
  const spans = read('\x1b[1;31ma\n\x1b[Kb\x1b[0;38;2;1;2;3mc\n').all.flatMap((line) => line.spans);
  const red = { color: 'var(--ansi-1)', decorations: 'bold' };
  t.match(spans, [
    { text: 'a', ...red },
    { text: 'b', ...red },
    { text: 'c', color: 'rgb(1, 2, 3)' },
  ]);
});

await t.test('neither lines nor matches depend on where the output was cut', async (t) => {
  const parts = fc.constantFrom('a', 'B', ' ', '\n', '\r', '\r\n', '\x1b[31m', '\x1b[1m', '\x1b[0m', '\x1b[2K');
  const property = fc.property(fc.array(parts, { size: 'medium' }), fc.integer({ min: 1, max: 9 }), (chosen, size) => {
    const output = chosen.join('');
    const [whole, cut] = [read(output), new Lines()];
    const search = new Search(cut, 'ab');
    for (let at = 0; at < output.length; at += size) {
      cut.append(output.slice(at, at + size));
      search.positions();
    }
    return (
      JSON.stringify([cut.all, search.positions()]) === JSON.stringify([whole.all, new Search(whole, 'ab').positions()])
    );
  });
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 300 }));
});

await t.test('a very long line is kept whole in pieces, and a very long log loses its start', async (t) => {
  const long = `x${'😀'.repeat(9000)}`;
  const pieces = texts(long);
  t.equal(pieces.join(''), long);
  t.ok(pieces.length > 1 && pieces.every((piece) => piece.isWellFormed()));

  const lines = read('first\n');
  const search = new Search(lines, 'first');
  t.same(search.positions(), [0]);
  lines.append(`${'\n'.repeat(500_000)}first again`);
  t.ok(lines.all.length < 500_000);
  t.equal(lines.all.at(-1).number, 500_002);
  t.same(search.positions(), [500_001]);
});
