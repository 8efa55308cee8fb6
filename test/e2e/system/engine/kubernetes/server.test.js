import { join } from 'node:path';
import t from 'tap';
import { standInPayload } from '#src/demo/payload.js';
import { spawnServer } from '#src/demo/server-process.js';
import { StandInWarp } from '#src/demo/stand-in-warp.js';
import { eventually } from '../../../../support/eventually.js';
import { SimulatedApi } from '../../../../support/simulated-kubernetes.js';

/** The real server, on a simulated API server. */
async function start(t, settings) {
  const folder = t.testdir();
  const api = await new SimulatedApi().listen(join(folder, 'config'));
  const warp = await new StandInWarp().listen('127.0.0.1');
  const given = { engine: 'kubernetes', data_dir: join(folder, 'data'), token: 'admin-token-for-tests', ...settings };
  const env = Object.entries({ pull_policy: 'never', standbys: '0', min_free_space: '16MiB', ...given });
  const variables = Object.fromEntries(env.map(([name, value]) => [`OZ_RUNTIME_${name.toUpperCase()}`, value]));
  let server;
  const boot = async () => (server = await spawnServer({ KUBECONFIG: join(folder, 'config'), ...variables }));
  const crash = () => (server.child.kill('SIGKILL'), server.exited);
  const ask = async (path, body) => {
    const headers = { authorization: `Bearer ${given.token}`, 'content-type': 'application/json' };
    return (await fetch(server.url + path, { method: body ? 'POST' : 'GET', headers, body })).json();
  };
  const inState = (id, state) =>
    eventually(state, () => ask(`/v1/runs/${id}`).then((run) => run.state === state && run));
  const launch = async () => {
    const payload = standInPayload({ warpUrl: warp.url, image: 'task', agentImage: 'agent' });
    return inState((await ask('/oz/dispatch', JSON.stringify(payload))).run_id, 'running');
  };
  const pod = (role) => eventually(role, () => [...api.pods.keys()].find((name) => name.includes(`-${role}-`)));
  await boot();
  t.teardown(() => crash().then(() => (api.close(), warp.close())));
  return { api, boot, crash, inState, launch, pod };
}
t.jobs = 3;

t.test('a report does not wait for a reporter that has no room', async (t) => {
  const { api, inState, launch } = await start(t, { report_timeout: '1s' });
  api.admit = (pod) => {
    if (!pod.metadata.name.includes('-reporter-')) return;
    pod.spec.nodeName = undefined;
    pod.status = { phase: 'Pending' };
  };
  const { run_id, sandbox } = await launch();
  api.exit(sandbox, 0);
  t.hasStrict(await inState(run_id, 'finished'), { outcome: 'completed', report: { state: 'sent', via: 'http' } });
});

t.test('a reporter that was evicted while the server was down fails no other run', async (t) => {
  const { api, boot, crash, inState, launch, pod } = await start(t);
  const { run_id, sandbox } = await launch();
  const reporter = await pod('reporter');
  await crash();
  api.exit(reporter, 214);
  api.pods.get(reporter).status.reason = 'Evicted';
  api.exit(sandbox, 0);
  await boot();
  t.equal((await inState(run_id, 'finished')).outcome, 'completed');
});

t.test("an old standby on a node that does not answer is left alone, and holds up no other node's runs", async (t) => {
  const { api, boot, crash, inState, launch } = await start(t, { standbys: '1' });
  const { run_id, sandbox } = await launch();
  const isStandby = (name) => name.includes('-agent-') && name !== sandbox;
  const standby = await eventually('a standby', () => [...api.pods.keys()].find(isStandby));
  await crash();
  api.exit(standby, 213);
  api.unreachable.add(standby);
  api.exit(sandbox, 0);
  await boot();
  t.equal((await inState(run_id, 'finished')).outcome, 'completed');
  t.ok(api.pods.has(standby));
});
