import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json, text } from 'node:stream/consumers';
import t from 'tap';
import { MAIN } from '#src/demo/server-process.js';
import { assertChecksAfterExit } from '../../support/after-exit.js';
import { eventually } from '../../support/eventually.js';
import { CONTRACT, finishTask, HookedAgent } from '../../support/hooked-agent.js';
import { kubectl, pushed, startOnCluster } from './cluster.js';
import { nodeImage } from './node-image.js';
import { standInNetwork } from './stand-in-network.js';

const h = await startOnCluster(t, { proxy_image: await nodeImage('node') });

/** A hooked agent whose commands go through kubectl. */
async function hooked(options) {
  const agent = await HookedAgent.start(h, options);
  agent.sh = async (command, input = '') => {
    const env = Object.entries({ ...agent.env, OZ_CLI: '/agent/opt/warpdotdev/oz-stable/oz', HOME: '/tmp' });
    const variables = env.map(([name, value]) => `${name}=${value}`);
    const child = spawn('kubectl', [
      'exec',
      '-i',
      '-c',
      'agent',
      agent.sandbox,
      '--',
      'env',
      ...variables,
      'sh',
      '-c',
      command,
    ]);
    child.stdin.on('error', () => undefined).end(input);
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    return { status, stdout, stderr };
  };
  return agent;
}

/** Answers every request with some words, and gives its host and port. */
async function listener(t, words) {
  const server = createServer((_, response) => response.end(`${words}\n`)).listen(0, process.env.HOST_IP);
  await once(server, 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return `${process.env.HOST_IP}:${server.address().port}`;
}

await t.test('hooks, checks, documents and checkpoints work for a user that is not root', async (t) => {
  const image = await pushed('user', { changes: ['USER agent'], files: { 'workspace/seed': 'from the image\n' } });
  const agent = await hooked({ image });
  t.equal((await agent.sh('cat seed; stat -c %u .')).stdout, 'from the image\n1234\n');
  t.not((await agent.sh('echo >>/opt/oz-runtime/hook')).status, 0, 'the hook cannot be changed');
  t.match((await agent.bash(finishTask('success', 'Done.'))).refused, /check "unit" failed.*1 failed, with \*\*\*/s);

  const { url } = JSON.parse((await agent.sh('oz-document findings', '# Findings €\n')).stdout);
  t.equal((await h.get(`/v1/runs/${agent.id}/documents/findings`)).content, '# Findings €\n');

  const sum = (await agent.sh('mkdir src; head -c 5000000 /dev/urandom >src/data; md5sum src/data')).stdout;
  await agent.bash('rm -rf src');
  const route = `/v1/runs/${agent.id}/checkpoints`;
  const [checkpoint] = (await h.get(route)).checkpoints;
  t.equal((await h.request('POST', `${route}/${checkpoint.id}/restore`)).status, 200);
  t.equal((await agent.sh('md5sum src/data')).stdout, sum);

  await agent.sh('touch fixed');
  t.equal((await agent.bash(finishTask('success', `Fixed the race. [Details](${url})`))).status, 0);
  t.hasStrict(await agent.exit(), { outcome: 'completed', verdict: 'passed' });
  await eventually('its claim is given up', async () => !(await kubectl('get', 'pvc')).includes(agent.sandbox));
});

await t.test('after the exit, checks run in a fresh pod on the kept workspace', async (t) => {
  const extra = { contract: { ...CONTRACT, require_handoff: false } };
  const [good, bad] = await Promise.all(['touch fixed', 'true'].map((script) => h.run({ script, extra })));
  t.same([good.verdict, bad.verdict], ['passed', 'blocked']);
  await h.restart();
  const again = await h.request('POST', `/v1/runs/${bad.run_id}/verifications`);
  t.match(again.body.checks, [{ status: 'failed' }], 'a blocked run can be checked again');
  await assertChecksAfterExit(t, h, { fresh: true });
});

await t.test('deny_network', async (t) => {
  const network = standInNetwork(t);
  const [allowed, other] = await Promise.all(['allowed', 'reached'].map((words) => listener(t, words)));
  const [fetchAllowed, fetch] = [allowed, other].map((host) => `timeout 5 wget -qO- http://${host}/ 2>&1`);
  const constraints = [{ id: 'offline', description: 'Stay offline', rule: 'deny_network', allow_hosts: [allowed] }];
  const contract = {
    title: 'Offline',
    objective: 'Nothing leaks',
    require_handoff: false,
    constraint_engine: 'typed',
    constraints,
  };
  const run = async () => {
    const id = await h.dispatch({
      script: `${fetchAllowed}; ${fetch}; unset http_proxy HTTP_PROXY; ${fetch}; echo end`,
      extra: { contract },
    });
    await eventually('the run has ended', async () => (await h.show(id)).state === 'finished', 240_000);
    return { ...(await h.finished(id)), log: await h.logs(id) };
  };

  await t.test('is not taken for enforced on a cluster that only accepts the policy', async (t) => {
    const refused = await run();
    t.match(refused.failure, {
      message: /cannot be enforced. A probe reached another container/,
      hint: /enforces NetworkPolicy/,
    });
    t.same([refused.running_at, refused.report.state], [null, 'sent']);
  });

  await t.test(
    'lets the agent reach an allowed host through the proxy, and nothing else, where it is enforced',
    async (t) => {
      network.enforcing = true;
      await h.restart();
      const { outcome, failure, log } = await run();
      t.same([outcome, failure], ['completed', null]);
      t.match(log, /^allowed\n.*403.*end\n$/ms);
      t.notMatch(log, 'reached');
      t.equal((await h.run({ script: fetch })).log, 'reached\n', 'a run without the rule gets out');
    },
  );

  await t.test('doctor sees that runs are kept apart, where the shipped policy is enforced', async (t) => {
    await kubectl('apply', '-f', 'deploy/kubernetes/network.yaml');
    t.teardown(() => kubectl('delete', '-f', 'deploy/kubernetes/network.yaml'));
    const env = { ...process.env, OZ_RUNTIME_CONFIG: `${h.folder}/settings.yaml` };
    const { checks } = await json(spawn(process.execPath, [MAIN, 'doctor', '--json'], { env }).stdout);
    t.match(
      checks.find(({ name }) => name === 'isolation'),
      { result: 'ok' },
    );
  });

  await t.test('is refused while another policy lets its pods out', async (t) => {
    const spec = {
      podSelector: {},
      policyTypes: ['Egress'],
      egress: [{ to: [{ ipBlock: { cidr: '192.0.2.0/24' } }] }],
    };
    await kubectl('create', '-f', '-', {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { name: 'open' },
      spec,
    });
    t.teardown(() => kubectl('delete', 'networkpolicy', 'open'));
    t.match((await run()).failure, { message: /The NetworkPolicy open lets its pods out/ });
  });
});
