import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { standInPayload } from '#src/demo/payload.js';
import { spawnServer } from '#src/demo/server-process.js';
import { StandInWarp } from '#src/demo/stand-in-warp.js';
import { SimulatedApi } from '../support/simulated-kubernetes.js';
import { eventually } from '../support/eventually.js';
import { TOKEN } from '../support/harness.js';
import { cpuOf, memoryOf, scaled, send, timed } from './measure.js';

const AGENTS = scaled(5000, 20);
/** Warp is asked about each run once a minute, so a shorter window would miss that. */
const WINDOW_MS = scaled(60_000, 1000);
const LINE_EVERY_MS = 10_000;

const until = (what, check) => eventually(what, async () => (await sleep(200), check()), 900_000);

function simulatedApi(folder) {
  const [key, cert, kubeconfig] = ['key', 'cert', 'kubeconfig'].map((name) => join(folder, name));
  const selfSigned = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api'.split(' ');
  execFileSync('openssl', [...selfSigned, '-keyout', key, '-out', cert], { stdio: 'ignore' });
  return new SimulatedApi().listen(kubeconfig, { key: readFileSync(key), cert: readFileSync(cert) });
}

/** What running agents cost the runtime on Kubernetes, against a simulated API server. */
export async function fleet(record) {
  const folder = mkdtempSync(join(process.env.RIG, 'fleet-'));
  const api = await simulatedApi(folder);
  const warp = await new StandInWarp().listen('127.0.0.1');
  const boot = () =>
    spawnServer({
      KUBECONFIG: join(folder, 'kubeconfig'),
      OZ_RUNTIME_ENGINE: 'kubernetes',
      OZ_RUNTIME_DATA_DIR: join(folder, 'data'),
      OZ_RUNTIME_TOKEN: TOKEN,
      OZ_RUNTIME_MAX_RUNS: `${AGENTS}`,
      OZ_RUNTIME_MAX_LAUNCHES: '64',
      OZ_RUNTIME_PULL_POLICY: 'never',
      OZ_RUNTIME_STANDBYS: '0',
    });
  let server = await boot();

  const agent = new Agent({ keepAlive: true });
  const ask = (path, body) => send(server.url + path, body, agent);
  const agents = () => [...api.pods.keys()].filter((name) => name.includes('-agent-'));
  const allFollowed = () => until('every log is followed', () => agents().every((name) => api.isFollowed(name)));
  const payload = () => JSON.stringify(standInPayload({ warpUrl: warp.url, image: 'task', agentImage: 'agent' }));

  async function phase(name, work) {
    const before = { pid: server.child.pid, cpu: cpuOf(server.child.pid), requests: api.requests.length };
    const elapsed = await timed(work);
    const { pid } = server.child;
    const costs = {
      's in all': elapsed / 1000,
      's of CPU': (cpuOf(pid) - (pid === before.pid ? before.cpu : 0)) / 1000,
      MB: memoryOf(pid),
      descriptors: readdirSync(`/proc/${pid}/fd`).length,
      'API requests': api.requests.length - before.requests,
      watch: api.watches.size,
    };
    const what = `${AGENTS.toLocaleString('en')} simulated pods, ${name}`;
    for (const [unit, ours] of Object.entries(costs)) record({ what, unit: ` ${unit}`, ours });
  }

  await until('it watches', () => api.watches.size === 1);
  await phase('before any', () => sleep(1000));
  await phase('launching', async () => {
    await pLimit(16).map(Array(AGENTS), () => ask('/oz/dispatch', payload()));
    await until('all run', async () => JSON.parse(await ask('/v1/status')).running === AGENTS);
    await allFollowed();
  });
  await phase('in silence', () => sleep(WINDOW_MS));

  let slowest = 0;
  await phase(`each printing a line every ${LINE_EVERY_MS / 1000} s`, async () => {
    const [names, began] = [agents(), performance.now()];
    for (let printed = 0; performance.now() - began < WINDOW_MS; await sleep(100)) {
      for (; printed < ((performance.now() - began) / LINE_EVERY_MS) * AGENTS; printed++)
        api.print(names[printed % AGENTS], 'x'.repeat(100));
      slowest = Math.max(slowest, await timed(() => ask('/healthz')));
    }
  });
  record({ what: 'The slowest /healthz while they printed', unit: ' ms', ours: slowest });

  await phase('adopted after a crash', async () => {
    server.child.kill('SIGKILL');
    await server.exited;
    await until('no log is followed', () => !agents().some((name) => api.isFollowed(name)));
    server = await boot();
    await allFollowed();
  });
  await phase('ending at once', async () => {
    for (const name of agents()) api.exit(name, 0);
    await until('all are reported and removed', () => agents().length === 0);
  });
  server.child.kill('SIGKILL');
  await server.exited;
  warp.close();
  api.close();
}
