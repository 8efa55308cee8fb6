import { startEngine, stopEngine } from '../../support/own-engine.js';
import t from 'tap';
import { setupCases } from './cases.js';

t.setTimeout(600_000);
// Debian's runsc is from July 2024. On Linux 6.11 and later its own network stack refuses to start, so it is given the
// container's. The npm script takes trixie's build, because forky's crashes.
await stopEngine();
await startEngine({ runtimes: { runsc: { path: process.env.RUNSC, runtimeArgs: ['--network=host'] } } });
const h = await setupCases(t, { oci_runtime: 'runsc' });

await t.test('the operator is told that runs need a resolver', async (t) => {
  t.match((await h.get('/v1/status')).engine.warnings, [/cannot reach Docker's DNS/]);
});

await t.test('the agent is in gVisor, and its OOM kill is reported as one', async (t) => {
  const run = await h.run({ script: 'dmesg; exec tail /dev/zero', extra: { instance_shape: { memory_gb: 0.1 } } });
  t.match(run, { log: /Starting gVisor/, failure: { reason: 'container_oom' } });
});
