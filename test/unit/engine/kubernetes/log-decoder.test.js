import * as fc from 'fast-check';
import t from 'tap';
import { LogDecoder } from '#src/engine/kubernetes/log-decoder.js';

const stampOf = (tenths) => new Date(1.8e12 + tenths * 100).toISOString().replace('Z', '000000Z');
const textOf = (batches) => Buffer.concat(batches.map(({ parts }) => parts[0].bytes)).toString();

/** Reads `[tenths of a second, text]` lines as the kubelet would send them, in chunks of `size`. */
function read(lines, cursor, size = Infinity) {
  const decoder = new LogDecoder(cursor);
  const due = lines.filter(([at]) => Date.parse(stampOf(at)) >= Date.parse(decoder.sinceTime ?? 0));
  const wire = Buffer.from(due.map(([at, text]) => `${stampOf(at)} ${text}`).join(''));
  const batches = [];
  for (let at = 0; at < wire.length; at += size) batches.push(decoder.push(wire.subarray(at, at + size)));
  return [...batches, decoder.push()].filter(Boolean);
}

t.test('a log resumes from any cursor with no byte lost or repeated, however it is cut up', async (t) => {
  const text = fc.constantFrom('', '€ a', `${stampOf(3)} looks stamped`, 'x'.repeat(9000));
  const steps = fc.array(fc.tuple(fc.constantFrom(0, 0, 1, 12), text), { minLength: 1, maxLength: 12 });
  const property = fc.property(steps, fc.constantFrom(7, 100, 5000), fc.nat(), (written, size, pick) => {
    let now = 0;
    const lines = [...written.map(([step, words]) => [(now += step), `${words}\n`]), [now, 'end']];
    const before = read(lines, undefined, size);
    const kept = before.slice(0, (pick % before.length) + 1);
    const joined = [...kept, ...read(lines, kept.at(-1).cursor, size)];
    return textOf(joined) === lines.map(([, words]) => words).join('') && !joined.some(({ gap }) => gap);
  });
  await t.resolves(fc.assert(property, { seed: 9, numRuns: 60 }));
});

t.test('a rotated log shows a gap', async (t) => {
  const [{ cursor }] = read([[1, 'one\n']]);
  const after = read([[5, 'three\n']], cursor);
  t.same([textOf(after), after[0].gap], ['three\n', true]);
});

t.test("the kubelet's own words are not taken for output", async (t) => {
  const decoder = new LogDecoder();
  t.equal(textOf([decoder.push(Buffer.from(`${stampOf(1)} one\nfailed to create fsnotify watcher`))]), 'one\n');
  t.throws(() => decoder.push(), { message: 'failed to create fsnotify watcher' });
});

t.test('a resumed log may start with the end of a line from before, which has no stamp', async (t) => {
  const [{ cursor }] = read([[11, 'one\n']]);
  const resumed = new LogDecoder(cursor);
  const wire = `${'x'.repeat(9000)}\n${stampOf(11)} one\n${stampOf(12)} two\n`;
  const batches = [wire.slice(0, 5000), wire.slice(5000)].map((piece) => resumed.push(Buffer.from(piece)));
  t.same([textOf(batches.filter(Boolean)), batches[1].gap, resumed.push()], ['two\n', false, undefined]);

  const refused = new LogDecoder(cursor);
  refused.push(Buffer.from('unable to retrieve container logs\n'));
  t.throws(() => refused.push(), { message: 'unable to retrieve container logs' });
});
