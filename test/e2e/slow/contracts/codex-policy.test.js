import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import t from 'tap';
import { mergeRequirements } from '#src/contracts/gate/codex-requirements.js';
import { Harness } from '../../../support/harness.js';
import { image } from '../../../support/images.js';

const PATH = 'etc/codex/requirements.toml';
const GATE = readFileSync(new URL('../../../../docker/gate/codex.toml', import.meta.url), 'utf8');
const POLICY = `allowed_web_search_modes = ["cached"]
features = { plugins = false, hooks = false }

[[hooks.PreToolUse]]
hooks = [{ type = "command", command = "/opt/audit" }]
`;
const contract = { title: 'Read', objective: 'It is read', require_handoff: false };
const seenIn = async (h, options) =>
  (await h.run({ contract, harness: 'codex', script: `cat /${PATH}`, ...options })).log;
const commandsOf = ({ hooks }) => hooks.PreToolUse.map((group) => group.hooks[0].command);

await t.test("an image's policy for Codex stays in force beside the gate's hooks", async (t) => {
  const h = await Harness.start(t);
  const withPolicy = (name, text) => image(name, { files: { [PATH]: text }, changes: ['USER agent'] });
  const seen = parse(
    await seenIn(h, { image: await withPolicy('policy', `\uFEFF${POLICY.replaceAll('\n', '\r\n')}`) }),
  );
  t.has(seen, { allowed_web_search_modes: ['cached'], features: { plugins: false, hooks: true } });
  t.strictSame(commandsOf(seen), ['/opt/audit', '/opt/oz-runtime/hook codex decide']);
  t.equal(await seenIn(h), GATE, 'an image with none gets the hooks alone');
  t.equal(await seenIn(h, { image: await withPolicy('broken', 'not = = TOML\n') }), 'not = = TOML\n');

  const noShell = await h.run({ contract, image: await image('no-shell', { busybox: false, files: { a: 'b' } }) });
  t.match(noShell, { outcome: 'failed', failure: { reason: 'container_start' } });
});

await t.test('a policy that the operator mounts is not written to', async (t) => {
  const folder = mkdtempSync(join(process.env.RIG, 'policy-'));
  writeFileSync(join(folder, 'requirements.toml'), POLICY);
  t.equal(await seenIn(await Harness.start(t, { volumes: [`${folder}:/etc/codex/`] })), POLICY);
});

await t.test('hooks that a policy already has are not doubled', async (t) => {
  const once = mergeRequirements(POLICY, GATE);
  t.equal(mergeRequirements(once, GATE), once);
});
