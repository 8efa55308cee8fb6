// What running agents cost the runtime, on a simulated API server: node test/kubernetes/scale.js [AGENTS]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { Agent } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { standInPayload } from '../../dist/demo/payload.js';
import { startServer } from '../../dist/demo/server-process.js';
import { StandInWarp } from '../../dist/demo/stand-in-warp.js';
import { SimulatedApi } from '../engine/kubernetes/simulated-api.js';
import { eventually } from '../support/eventually.js';

// The benchmarks' own module loads the test harness, which asks for this. No registry is used.
process.env.REGISTRY ??= 'unused';
const { cpuOf, median, memoryOf, send, timed } = await import('../bench/measure.js');
const { TOKEN } = await import('../support/harness.js');

const AGENTS = Number(process.argv[2] ?? 5000);
/** Warp is asked about each run once a minute, so a shorter window would miss that. */
const WINDOW_MS = 60_000;
const LINE_EVERY_MS = 10_000;
const PATIENCE_MS = 900_000;

const folder = mkdtempSync(join(tmpdir(), 'oz-scale-'));
const [key, cert, kubeconfig] = ['key', 'cert', 'kubeconfig'].map((name) => join(folder, name));
const selfSigned = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api'.split(' ');
execFileSync('openssl', [...selfSigned, '-keyout', key, '-out', cert], { stdio: 'ignore' });
const api = await new SimulatedApi().listen(kubeconfig, { key: readFileSync(key), cert: readFileSync(cert) });
const warp = await new StandInWarp().listen('127.0.0.1');
const boot = () =>
  startServer({
    KUBECONFIG: kubeconfig,
    OZ_RUNTIME_ENGINE: 'kubernetes',
    OZ_RUNTIME_DATA_DIR: join(folder, 'data'),
    OZ_RUNTIME_TOKEN: TOKEN,
    OZ_RUNTIME_MAX_RUNS: `${AGENTS}`,
    OZ_RUNTIME_MAX_LAUNCHES: '64',
    OZ_RUNTIME_PULL_POLICY: 'never',
    OZ_RUNTIME_STANDBYS: '0',
  });
let server = await boot();
process.on('exit', () => (server.child.kill('SIGKILL'), rmSync(folder, { recursive: true })));

const agent = new Agent({ keepAlive: true });
const status = async () => JSON.parse(await send(`${server.url}/v1/status`, undefined, agent));
const until = (what, check) => eventually(what, async () => (await sleep(200), check()), PATIENCE_MS);
const agents = () => [...api.pods.keys()].filter((name) => name.includes('-agent-'));
const allFollowed = () => until('every log is followed', () => agents().every((name) => api.isFollowed(name)));
const dispatch = () => {
  const payload = standInPayload({ warpUrl: warp.url, image: 'task', agentImage: 'agent' });
  return send(`${server.url}/oz/dispatch`, JSON.stringify(payload), agent);
};

async function measure(what, work) {
  const before = { pid: server.child.pid, cpu: cpuOf(server.child.pid), requests: api.requests.length };
  const elapsed = await timed(work);
  const { pid } = server.child;
  const cpu = cpuOf(pid) - (pid === before.pid ? before.cpu : 0);
  const cells = [
    `${(elapsed / 1000).toFixed(1)} s`,
    `${(cpu / 1000).toFixed(1)} s`,
    `${Math.round(memoryOf(pid))} MB`,
    readdirSync(`/proc/${pid}/fd`).length,
    api.requests.length - before.requests,
    api.watches.size,
  ];
  console.log(`| ${what} | ${cells.map((cell) => cell.toLocaleString('en')).join(' | ')} |`);
}

await until('it watches', () => api.watches.size === 1);
console.log(
  `| ${AGENTS.toLocaleString('en')} agents | Time | CPU | Memory | Descriptors | API requests | Watches |\n|---|--:|--:|--:|--:|--:|--:|`,
);
await measure('Before any', () => sleep(1000));
await measure('Dispatching and launching them', async () => {
  await pLimit(16).map(Array(AGENTS), dispatch);
  await until('all run', async () => (await status()).running === AGENTS);
  await allFollowed();
});
await measure('All running, in silence', () => sleep(WINDOW_MS));

const answers = [];
await measure(`All running, each printing a line every ${LINE_EVERY_MS / 1000} s`, async () => {
  const [names, began] = [agents(), performance.now()];
  for (let printed = 0; performance.now() - began < WINDOW_MS; await sleep(100)) {
    for (; printed < ((performance.now() - began) / LINE_EVERY_MS) * AGENTS; printed++)
      api.print(names[printed % AGENTS], 'x'.repeat(100));
    answers.push(await timed(() => send(`${server.url}/healthz`, undefined, agent)));
  }
});
await measure('Adopting them after a crash', async () => {
  server.child.kill('SIGKILL');
  await server.exited;
  await until('no log is followed', () => !agents().some((name) => api.isFollowed(name)));
  server = await boot();
  await allFollowed();
});
await measure('All ending at once, and being reported', async () => {
  for (const name of agents()) api.exit(name, 0);
  await until('all are reported and removed', () => agents().length === 0);
});
console.log(
  `\nWhile they printed, /healthz took ${median(answers).toFixed(1)} ms at the median and ${Math.round(Math.max(...answers))} ms at most.`,
);
process.exit(0);
