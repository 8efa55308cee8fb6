import t from 'tap';
import { probe } from '#src/runs/sandboxes/probe.js';

const batch = (stream, text) => ({ parts: [{ stream, bytes: Buffer.from(text) }] });
const engineWith = (exitCode, ...batches) => ({
  sandboxes: { status: () => ({ state: 'stopped', exitCode }), logs: () => batches },
});

await t.test('the launch mark is found behind errors that the engine logged first', async (t) => {
  const engine = engineWith(127, batch('stderr', 'not found\n'), batch('stdout', 'oz-runtime launched tag\n'));
  t.strictSame(await probe(engine, 'sandbox'), { is: 'launched', tag: 'tag', partial: false });
  t.strictSame(await probe(engineWith(127, batch('stderr', 'no shell')), 'sandbox'), {
    is: 'broken',
    output: 'no shell',
  });
});
