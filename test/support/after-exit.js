import { checking } from './hooked-agent.js';

/** Asserts what checks see after the exit, on an engine that starts a sandbox again or, with `fresh`, on one that cannot. */
export async function assertChecksAfterExit(t, h, { fresh }) {
  const contract = checking('cat work /tmp/tool');
  contract.verifier.setup = 'echo set-up >/tmp/tool';
  const { run_id, verdict } = await h.run({ script: 'echo kept >work; echo agent >/tmp/tool', contract });
  const [{ checks }] = (await h.get(`/v1/runs/${run_id}/verifications`)).verifications;
  t.equal(verdict, 'passed');
  t.match(checks, [
    fresh ? { output: 'kept\nset-up\n', note: /fresh sandbox/ } : { output: 'kept\nagent\n', note: null },
  ]);
  t.match(await h.get(`/v1/runs/${run_id}/diff`), '+kept\n');
}
