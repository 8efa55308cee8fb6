import t from 'tap';
import { docker } from '#src/demo/images.js';
import { SHOP_FIX } from '#src/demo/sample-repository.js';
import { eventually } from '../../../../support/eventually.js';
import { Harness } from '../../../../support/harness.js';
import { checking, finishTask } from '../../../../support/hooked-agent.js';
import { image, realisticImages } from '../../../../support/images.js';
import { contentsOf } from '../../../../support/leaks.js';
import { shopForge, TurnTakingAgent } from '../../../../support/turn-taking-agent.js';

// Where checks start, and what they see.

const [h, images] = await Promise.all([Harness.start(t, { warp_poll_interval: '1s' }), realisticImages()]);
const forge = await shopForge(t, h);
const [shop] = h.warp.environments.get('shop').repositories;
const inShop = { image: images.user, environment: 'shop', env: { GITHUB_ACCESS_TOKEN: forge.token } };
const history = async (id) => (await h.get(`/v1/runs/${id}/verifications`)).verifications;
const lastChecks = async ({ run_id }) => (await history(run_id)).at(-1).checks;

await t.test('a check starts where the agent does, unless it has a cwd', async (t) => {
  const pwd = { command: 'pwd' };
  const contract = checking(
    pwd,
    { ...pwd, cwd: '.' },
    { ...pwd, cwd: '/workspace/shop/src/' },
    { ...pwd, cwd: 'gone' },
    'cd shop && npm test',
  );
  const run = await h.run({ ...inShop, contract });
  t.match(await lastChecks(run), [
    { output: /^\/workspace\/shop\n$/, cwd: 'shop', note: null },
    { output: /^\/workspace\n$/ },
    { output: /^\/workspace\/shop\/src\n$/ },
    { status: 'failed', output: /cannot start in gone/, note: null },
    { status: 'failed', note: /sole repository.*"cd shop"/ },
  ]);
  t.match((await h.get(`/v1/runs/${run.run_id}/contract`)).reasons[1].message, 'no longer in /workspace');

  h.warp.environments.set('two', { repositories: [shop, await forge.create('docs', { README: 'Docs\n' })] });
  const several = await h.run({ ...inShop, environment: 'two', contract: checking('pwd') });
  t.match(await lastChecks(several), [{ output: /^\/workspace\n$/ }]);
  t.match(
    await h.request('POST', '/oz/dispatch', {
      body: h.payload({ contract: checking({ command: 'pwd', cwd: '../etc' }) }),
    }),
    {
      status: 400,
      text: /cwd.*must be a folder in \/workspace/,
    },
  );
});

await t.test("checks get what the image's ENTRYPOINT sets, also after an exit that no hook saw", async (t) => {
  const files = {
    'opt/tools/lint': '#!/bin/sh\necho "lint $TOOL_HOME $NPM_TOKEN"\n',
    start:
      '#!/bin/sh\necho started >>/tmp/starts\nexport PATH=/opt/tools:$PATH TOOL_HOME=/opt/from-the-entrypoint NPM_TOKEN=from-a-vault\nexec "$@"\n',
  };
  const wrapped = await image('entrypoint', { files, changes: ['ENTRYPOINT ["/start"]'] });
  const run = await h.run({ image: wrapped, contract: checking('lint; cat /tmp/starts') });
  t.match(await lastChecks(run), [{ status: 'passed', output: /^lint \/opt\/from-the-entrypoint \*\*\*\nstarted\n$/ }]);
});

await t.test('checks find what set-up installed, after the exit too, when a server has kept writing', async (t) => {
  const install = `mkdir ~/bin && echo 'echo tool' >~/bin/tool && chmod +x ~/bin/tool && export PATH=~/bin:$PATH`;
  h.warp.environments.set('tooled', { repositories: [shop], setUp: [install], secrets: { MANAGED: 'fetched-inside' } });
  const contract = { ...checking('tool && npm test && sleep 0.3'), require_handoff: true };
  const agent = await TurnTakingAgent.start(t, h, {
    ...inShop,
    environment: 'tooled',
    harness: 'claude',
    idleOnComplete: '0s',
    contract,
  });
  await agent.shell(SHOP_FIX);
  await agent.shell('(while sleep 0.1; do date +%N >>server.log; done) >/dev/null 2>&1 &');
  t.equal((await agent.shell(finishTask('success', 'Rounded.'))).status, 0);
  t.equal((await h.show(agent.id)).verdict, 'pending', 'the files kept changing');
  t.notOk((await agent.stop()).refused);
  t.equal((await h.finished(agent.id)).verdict, 'passed');
  t.match(await history(agent.id), [
    { result: 'pending' },
    { result: 'pending' },
    { trigger: 'exit', result: 'passed', based_on: null },
  ]);
  t.notMatch(contentsOf(h.settings.data_dir), 'fetched-inside');
  await eventually('nothing of the run is left', async () => (await h.show(agent.id)).sandbox === null);
});

await t.test('a container that a crash has left running is stopped', async (t) => {
  const run = await h.run({ contract: checking('test -e /tmp/checked || { touch /tmp/checked; exit 1; }; sleep 600') });
  const isRunning = async () => (await docker('ps', '-q', '-f', `name=${run.sandbox}`)) !== '';
  await eventually('the sandbox is stopped', async () => !(await isRunning()));
  const verifying = h.request('POST', `/v1/runs/${run.run_id}/verifications`).catch(() => undefined);
  await eventually('it is started again', isRunning);
  await Promise.all([h.restart(), verifying]);
  await t.resolves(eventually('the sandbox is stopped', async () => !(await isRunning())));
});

await t.test("where the agent's sandbox is gone, checks say so, and the verifier's setup runs first", async (t) => {
  const blockedRun = async (setup) => {
    const contract = checking('test -e /tmp/tool && test -e /tmp/by-setup');
    const run = await h.run({
      script: 'touch /tmp/tool',
      contract: { ...contract, verifier: { ...contract.verifier, setup } },
    });
    t.match(await lastChecks(run), [{ status: 'failed', note: null }], "the agent's own sandbox gets no setup");
    await eventually(
      'the sandbox is stopped',
      async () => (await docker('ps', '-q', '-f', `name=${run.sandbox}`)) === '',
    );
    await docker('rm', run.sandbox);
    return (await h.request('POST', `/v1/runs/${run.run_id}/verifications`)).body;
  };
  t.match((await blockedRun(undefined)).reasons, [{ message: /fresh sandbox.*setup can install/ }]);
  t.match(await blockedRun('touch /tmp/tool /tmp/by-setup'), {
    result: 'passed',
    checks: [{ note: /setup ran first/ }],
  });
  t.match((await blockedRun('echo no mirror; exit 7')).checks, [
    { status: 'not_run', cause: /setup failed.*7/, output: 'no mirror\n' },
  ]);
});
