import { finishTask } from '#src/demo/conversation.js';
import { SHOP_FIX } from '#src/demo/sample-repository.js';
import { assertChecksAfterExit } from '../../support/after-exit.js';
import { Harness } from '../../support/harness.js';
import { CONTRACT } from '../../support/hooked-agent.js';
import { realisticImages } from '../../support/images.js';
import { shopForge, TurnTakingAgent } from '../../support/turn-taking-agent.js';

/** What must work on an engine that is set up in an unusual way. Gives the harness. */
export async function setupCases(t, settings) {
  const { root: proxy_image } = await realisticImages();
  const h = await Harness.start(t, { warp_poll_interval: '1s', standbys: 1, proxy_image, ...settings });
  const forge = await shopForge(t, h);
  const reachForge = `timeout 10 wget -Y off -qO- ${forge.url} 2>&1; true`;

  await t.test('an agent fixes a failing test in a cloned repository, under a contract', async (t) => {
    const contract = { ...CONTRACT, verifier: { checks: [{ id: 'unit', command: 'npm test' }] } };
    const options = { harness: 'claude', environment: 'shop', idleOnComplete: '0s' };
    const agent = await TurnTakingAgent.start(t, h, {
      ...options,
      contract,
      env: { GITHUB_ACCESS_TOKEN: forge.token },
    });
    t.match((await agent.shell(finishTask('success', 'Done.'))).output, /^This run's contract is not met/);
    await agent.shell(SHOP_FIX);
    await agent.shell(finishTask('success', 'Rounded.'));
    await agent.stop();
    t.hasStrict(await h.finished(agent.id), { outcome: 'completed', verdict: 'passed', report: { via: 'cli' } });
  });

  await t.test('checks after the exit see what the agent left, or say that they do not', (t) =>
    assertChecksAfterExit(t, h, { fresh: settings.oci_runtime === 'runsc' }),
  );

  await t.test('an agent outlives a crash of the server, and is then cancelled', async (t) => {
    const id = await h.started();
    await h.restart();
    await h.cancel(id);
    t.hasStrict(await h.finished(id), { outcome: 'cancelled', exit_code: 0, report: { via: 'cli' } });
  });

  await t.test('deny_network lets a run reach Warp, and nothing else', async (t) => {
    const constraints = [{ id: 'offline', description: 'Stay in', rule: 'deny_network' }];
    const contract = { title: 'Offline', objective: 'Stay in', require_handoff: false, constraints };
    const run = await h.run({ contract, script: `wget -qO- ${forge.url} 2>&1; ${reachForge}` });
    t.match(run, { verdict: 'passed', log: /403 Forbidden\n.*(unreachable|refused)/ });
    t.equal(h.warp.received('started', run.run_id).length, 1);
  });

  await t.test('blocked_ranges holds', async (t) => {
    t.match((await h.run({ script: reachForge })).log, /401 Unauthorized/);
    const blocked = await Harness.start(t, { ...settings, blocked_ranges: `${process.env.HOST_IP}/32` });
    t.match((await blocked.run({ script: reachForge })).log, /^(.*Connection refused\n)+$/);
  });
  return h;
}
