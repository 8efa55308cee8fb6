import { execFile } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { pino } from 'pino';
import { stringify } from 'yaml';
import { loadSettings } from '#src/config/settings.js';
import { docker } from '#src/demo/images.js';
import { KubernetesEngine } from '#src/engine/kubernetes/kubernetes-engine.js';
import { Harness } from '../../support/harness.js';
import { image, standInImages } from '../../support/images.js';

if (!process.env.ADMIN_KUBECONFIG)
  throw new Error('This test needs a cluster. Run it through test/e2e/kubernetes/run.sh.');

/** Runs kubectl as the cluster's administrator, in the namespace of the runs. A last argument that is an object is its input. */
export async function kubectl(...args) {
  const input = typeof args.at(-1) === 'object' ? JSON.stringify(args.pop()) : '';
  const env = { ...process.env, KUBECONFIG: process.env.ADMIN_KUBECONFIG };
  const running = promisify(execFile)('kubectl', args, { env, maxBuffer: 2 ** 28 });
  running.child.stdin.on('error', () => undefined).end(input);
  return (await running).stdout;
}

export const get = async (...args) => JSON.parse(await kubectl('get', '-o', 'json', ...args));

/** Sends an image that Docker has built to the registry, and gives its digest. */
export async function push(name) {
  return /sha256:\w+/.exec(await docker('push', name))[0];
}

export async function pushed(name, options) {
  const built = await image(name, options);
  await push(built);
  return built;
}

const HELPER = await pushed('helper');
const notesOf = new Map();

export function kubernetesEngine(instance, settings = {}) {
  if (!notesOf.has(instance)) notesOf.set(instance, new Map());
  return new KubernetesEngine({
    instance,
    settings: { ...loadSettings({}), kubernetes_helper_image: HELPER, ...settings },
    notes: notesOf.get(instance),
    env: process.env,
    log: pino({ level: 'warn' }),
  });
}

/** Writes a pod template, and gives its path. */
export function template(pod) {
  const path = join(mkdtempSync(join(process.env.RIG, 'template-')), 'pod.yaml');
  writeFileSync(path, stringify(pod));
  return path;
}

export const SETTINGS = { engine: 'kubernetes', kubernetes_helper_image: HELPER, memory: '256MiB', max_launches: 16 };

/** The real server on the cluster, with only the rights that deploy/kubernetes gives it. */
export async function startOnCluster(t, settings, env) {
  await Promise.all(Object.values(await standInImages()).map(push));
  const h = await Harness.start(undefined, { ...SETTINGS, ...settings }, env);
  h.end = async () => {
    await h.close(t?.passing());
    await kubernetesEngine(h.server.instance).purge();
  };
  t?.teardown(h.end);
  return h;
}
