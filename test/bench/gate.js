import { text } from 'node:stream/consumers';
import { SHOP } from '#src/demo/sample-repository.js';
import { StandInForge } from '#src/demo/stand-in-forge.js';
import { fingerprintOf, takeSnapshot } from '#src/workspaces/snapshot.js';
import { WorkspaceShell } from '#src/workspaces/workspace-shell.js';
import { dockerEngine } from '../support/docker-engine.js';
import { Harness } from '../support/harness.js';
import { checking, HookedAgent } from '../support/hooked-agent.js';
import { realisticImages } from '../support/images.js';
import { interleave, median, quiet, scaled, timed } from './measure.js';

const ROUNDS = scaled(21, 3);
const IGNORED = `mkdir node_modules && for n in $(seq 300); do mkdir node_modules/$n && (cd node_modules/$n && touch $(seq 100)); done`;
const CONTRACT = {
  ...checking('test -d src'),
  constraints: [{ id: 'tests', description: 'Keep the tests', rule: 'protect_paths', paths: ['test/**'] }],
  require_pushed: true,
};
const GIT = `git -c user.name=Oz -c user.email=oz@example.com -c credential.helper='!f() { echo username=x-access-token; echo password=$GITHUB_ACCESS_TOKEN; }; f'`;

// The clock is read in the sandbox, so `docker exec` is not counted.
const TIME_STOPS = `for round in $(seq ${ROUNDS}); do
  begun=$(date +%s%N) && echo '{"hook_event_name":"Stop"}' | /opt/oz-runtime/hook claude decide || exit
  echo $(($(date +%s%N) - begun)) && sleep 0.2
done`;

async function shell(agent, command) {
  const { status, stdout, stderr } = await agent.sh(command);
  if (status !== 0) throw new Error(`A command failed: ${stderr}`);
  return stdout;
}

/** An agent that has changed a file, committed it and pushed it, in a repository with 30,000 ignored files. */
async function agentAtWork(h, forge, tracked) {
  const sources = Array.from({ length: tracked }, (_, index) => [`src/${index % 100}/${index}.js`, `// ${index}\n`]);
  const url = await forge.create(`shop-${tracked}`, { ...SHOP, ...Object.fromEntries(sources) });
  const { user: image } = await realisticImages();
  const agent = await HookedAgent.start(h, { image, contract: CONTRACT, env: { GITHUB_ACCESS_TOKEN: forge.token } });
  await shell(agent, `${GIT} clone -q --filter=tree:0 ${url} shop && cd shop && ${IGNORED}`);
  await agent.hook('SessionStart');
  await shell(
    agent,
    `cd shop && sleep 1 && echo >>src/totals.js && ${GIT} commit -qam Work && ${GIT} push -q && sleep 1 && git status`,
  );
  return agent;
}

export async function gate(record) {
  const h = await Harness.start(undefined);
  const forge = await new StandInForge().listen(process.env.HOST_IP);
  const engine = dockerEngine(h.server.instance);
  await engine.connect();
  for (const tracked of scaled([200, 20_000], [200])) {
    const agent = await agentAtWork(h, forge, tracked);
    const where = `among ${tracked.toLocaleString('en')} tracked and 30,000 ignored files`;
    const target = { engine, sandbox: agent.sandbox, timeout: 60_000 };
    const fingerprint = async (shell) => fingerprintOf(await takeSnapshot(shell, new Map()));
    const gitStatus = async () =>
      text((await engine.sandboxes.exec(agent.sandbox, ['git', '-C', 'shop', 'status'])).output);
    const compare = async (what, ours, theirs, must) => {
      await quiet();
      const times = await interleave({ ours: () => timed(ours), theirs: () => timed(theirs) }, ROUNDS);
      record({
        what,
        unit: ' ms',
        ours: median(times.ours),
        against: '`git status`',
        theirs: median(times.theirs),
        must,
      });
    };
    await compare(`A fingerprint ${where}`, () => WorkspaceShell.during(target, fingerprint), gitStatus, 0.5);
    await WorkspaceShell.during(target, (open) =>
      compare(
        'The same in a shell that is already open',
        () => fingerprint(open),
        () => open.run('git', '-C', 'shop', 'status'),
        0.5,
      ),
    );

    const refusal = await agent.stop();
    if (refusal) throw new Error(refusal);
    await quiet();
    const stops = (await shell(agent, TIME_STOPS)).trim().split('\n');
    record({
      what: `A stop with nothing changed, ${where}`,
      unit: ' ms',
      ours: median(stops.map((time) => time / 1e6)),
      limit: 100,
    });
  }
  forge.close();
  await h.close();
}
