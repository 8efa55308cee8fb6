import * as fc from 'fast-check';
import t from 'tap';
import { LogDecoder } from '#src/engine/docker/log-decoder.js';
import { frame } from '../../../support/docker-frames.js';
import { printed } from '../../../support/engine-driver.js';

const PIECE = 16 * 1024;
const SECOND = 1_000_000_000n;
const START = 1_800_000_000n * SECOND;
const RUNS = { seed: 22, numRuns: 100 };

const stampOf = (at) =>
  `${new Date(Number(at / SECOND) * 1000).toISOString().slice(0, 19)}.${String(at % SECOND).padStart(9, '0')}Z`;

const content = fc.oneof(
  { weight: 4, arbitrary: fc.uint8Array({ maxLength: 12 }).map((bytes) => Buffer.from(bytes.filter((b) => b !== 10))) },
  fc.constantFrom(6000, 12000).map((count) => Buffer.from('€'.repeat(count))),
  fc.constantFrom(PIECE - 1, PIECE, PIECE + 1, 2 * PIECE).map((size) => Buffer.alloc(size, 0xed)),
);
const logs = fc.record({
  lines: fc.array(
    content.chain((bytes) => fc.record({ bytes: fc.constant(bytes), stream: fc.constantFrom(1, 2) })),
    { minLength: 1, maxLength: 14 },
  ),
  /** For each frame: its stream, the time since the last, and how long its stamp waited to be written. */
  writes: fc.iterator(
    fc.tuple(fc.constantFrom(1, 2), fc.constantFrom(0n, 1n, 1000n, 600n * SECOND), fc.constantFrom(0n, 5000n)),
    { minLength: Infinity },
  ),
  /** Docker 20.10's `local` driver drops the newline of a long line. */
  dropsNewline: fc.boolean(),
  /** Newer engines apply `since` only until the first frame that passes it. */
  sinceOnce: fc.boolean(),
});
const sizes = fc
  .array(fc.constantFrom(1, 7, 8, 9, 40, 5000, 1e6), { minLength: 1, maxLength: 4 })
  .map((list) => [...list, 300]);

/** What an engine stores: long lines in pieces that share a stamp, and stamps that only rise within a stream. */
function store({ lines, writes, dropsNewline }) {
  const queues = { 1: [], 2: [] };
  for (const { stream, bytes } of lines) {
    for (let from = 0; from <= bytes.length; from += PIECE) {
      const ends = from + PIECE > bytes.length && !(from > 0 && dropsNewline);
      queues[stream].push({ first: from === 0, parts: [bytes.subarray(from, from + PIECE), ends ? '\n' : ''] });
    }
  }
  const [frames, last] = [[], { 1: 0n, 2: 0n }];
  for (let now = START; queues[1].length + queues[2].length > 0;) {
    const [wanted, pause, lag] = writes.next().value;
    const stream = queues[wanted].length > 0 ? wanted : 3 - wanted;
    const { first, parts } = queues[stream].shift();
    now += pause;
    if (first && now - lag > last[stream]) last[stream] = now - lag;
    frames.push({ at: last[stream], wire: frame(stream, `${stampOf(last[stream])} `, ...parts) });
  }
  return frames;
}

/** One request for the log, in chunks of the sizes given, and cut off after a share of its bytes. */
function read(frames, cursor, { sinceOnce, chunks = [1e6], share = 1 } = {}) {
  const decoder = new LogDecoder(cursor);
  const since = BigInt(decoder.since.replace('.', ''));
  const first = frames.findIndex(({ at }) => at >= since);
  const sent = frames.filter(({ at }, index) => at >= since || (sinceOnce && first >= 0 && index > first));
  const whole = Buffer.concat(sent.map(({ wire }) => wire));
  const wire = whole.subarray(0, Math.round(whole.length * share));
  const batches = [];
  for (let at = 0, index = 0; at < wire.length; index++) {
    batches.push(decoder.push(wire.subarray(at, (at += chunks[index % chunks.length]))));
  }
  return batches.filter(Boolean);
}

function isWhole(batches, { lines }) {
  const of = (type) =>
    Buffer.concat(lines.flatMap(({ stream, bytes }) => (stream === type ? [bytes, Buffer.from('\n')] : [])));
  return printed(batches).equals(of(1)) && printed(batches, 'stderr').equals(of(2)) && !batches.some(({ gap }) => gap);
}

t.test('what was printed comes back exactly, however the stream is chunked, cut off and resumed', async (t) => {
  const cuts = fc.array(fc.double({ min: 0, max: 1, noNaN: true }), { maxLength: 4 });
  const property = fc.property(logs, sizes, cuts, (log, chunks, shares) => {
    const [frames, batches] = [store(log), []];
    for (const share of [...shares, 1, 1])
      batches.push(...read(frames, batches.at(-1)?.cursor, { ...log, chunks, share }));
    return isWhole(batches, log);
  });
  await t.resolves(fc.assert(property, RUNS));
});

t.test('the cursor after any frame resumes with the next', async (t) => {
  const property = fc.property(logs, (log) => {
    const frames = store(log);
    return frames.every((_, index) => {
      const before = read(frames.slice(0, index + 1));
      return isWhole([...before, ...read(frames, before.at(-1).cursor, log)], log);
    });
  });
  await t.resolves(fc.assert(property, RUNS));
});

const line = (at, text, stream = 1) => ({ at, wire: frame(stream, `${stampOf(at)} ${text}\n`) });

t.test('rotation is a gap exactly when it took the last frame that was read', async (t) => {
  const frames = Array.from({ length: 12 }, (_, index) => line(START + BigInt(index), index, 1 + (index % 2)));
  const property = fc.property(fc.integer({ min: 1, max: 11 }), fc.nat(11), sizes, (seen, rotated, chunks) => {
    const after = read(frames.slice(rotated), read(frames.slice(0, seen)).at(-1).cursor, { chunks });
    const numbers = after.flatMap(({ parts }) => parts.map(({ bytes }) => bytes)).join('');
    const expected = [...frames.keys()].slice(Math.max(seen, rotated));
    return (
      numbers === `${expected.join('\n')}\n` &&
      after.every(({ gap }, index) => gap === (index === 0 && rotated >= seen))
    );
  });
  await t.resolves(fc.assert(property, RUNS));
});

t.test('a stream that fell silent long ago does not make the engine send the whole log again', async (t) => {
  const [{ cursor }] = read([line(START, 'warning', 2), line(START + 3600n * SECOND, 'work')]);
  t.equal(new LogDecoder(cursor).since, '1800003540.000000000');
});

t.test('stamps in whole seconds or a local zone, as Podman writes them, resume too', async (t) => {
  const wires = ['09:00:00+01:00', '09:00:01+01:00', '09:00:01+01:00', '09:00:01.5+01:00'].map((time, index) =>
    frame(1, `2027-01-02T${time} ${index}\n`),
  );
  const { cursor } = new LogDecoder().push(Buffer.concat(wires.slice(0, 2)));
  t.equal(String(printed([new LogDecoder(cursor).push(Buffer.concat(wires))])), '2\n3\n');
});

t.test("an engine's error is never taken for output, and any number of frames fits in a chunk", async (t) => {
  const decoder = new LogDecoder();
  const many = Array(50_000).fill(line(START, 'x').wire);
  const batch = decoder.push(Buffer.concat([...many, frame(3, 'Error grabbing logs: EOF\n')]));
  t.ok(String(printed([batch])) === 'x\n'.repeat(50_000));
  t.equal(decoder.fault.message, 'Error grabbing logs: EOF');
});
