import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildAgentImage, buildImage, docker } from '#src/demo/images.js';
import { buildTaskImage, TASK_USER } from '#src/demo/task-image.js';
import { eventually } from './eventually.js';

if (!process.env.REGISTRY) throw new Error('This test needs an engine. Run it through scripts/with-docker.sh.');

/** Test files share an engine, so each names its images under a prefix of its own. */
export const PREFIX = `${process.env.REGISTRY}/t${randomBytes(4).toString('hex')}`;

let built;
/** The stand-in task image and /agent sidecar: `{ image, agentImage }`. They are on the engine, not in the registry. */
export function standInImages() {
  built ??= Promise.all([buildImage(`${PREFIX}/task:latest`), buildAgentImage(`${PREFIX}/agent:latest`)]);
  return built.then(([image, agentImage]) => ({ image, agentImage }));
}

/** Builds an image under this file's prefix. See `buildImage` for the options. */
export function image(name, options) {
  return buildImage(`${PREFIX}/${name}`, options);
}

/**
 * The task image with glibc, bash, git and Node, as `{ root, user }`. It is large, so the first test file that asks
 * builds it for all that share the engine.
 */
export async function realisticImages() {
  const names = { root: `${process.env.REGISTRY}/realistic:root`, user: `${process.env.REGISTRY}/realistic:user` };
  const lock = join(process.env.RIG, 'realistic-images');
  if (mkdirSync(lock, { recursive: true })) {
    await buildTaskImage(names.root, 'root');
    const container = await docker('create', names.root, 'true');
    await docker('commit', '--change', `USER ${TASK_USER}`, container, names.user);
    await docker('rm', container);
    writeFileSync(join(lock, 'built'), '');
  }
  await eventually('the realistic images are built', () => existsSync(join(lock, 'built')), 120_000);
  return names;
}
