import { randomBytes } from 'node:crypto';
import { agentFiles, docker } from '#src/demo/images.js';
import { standInPayload } from '#src/demo/payload.js';
import { image } from '../support/images.js';

const PROMPT = 'The checkout test fails one time in ten.\n'.repeat(50);

/** Files of 250 kB that no registry or engine has seen, and that compress to about half, as programs do. */
function filler(megabytes) {
  return Object.fromEntries(
    Array.from({ length: megabytes * 4 }, (_, index) => [
      `lib/${index}`,
      Buffer.from(randomBytes(125_000).toString('hex')),
    ]),
  );
}

/** A new task image of 5 MB, and that many new sidecars of 5 MB. The first of them is /agent. */
export async function newImages(count = 1) {
  const name = randomBytes(4).toString('hex');
  const sidecars = [];
  for (let index = 0; index < count; index++) {
    const files = { ...filler(3), ...(index === 0 && agentFiles()) };
    const mount_path = index === 0 ? '/agent' : `/mnt/${index}`;
    sidecars.push({ image: await image(`${name}-${index}`, { files }), mount_path, read_write: false });
  }
  return { image: await image(`${name}-task`, { files: filler(3) }), sidecars };
}

export const namesOf = ({ image: task, sidecars }) => [task, ...sidecars.map((sidecar) => sidecar.image)];

/** Moves images to the registry, and gives their names at `host`, which must lead there. */
export async function published(images, host = process.env.REGISTRY) {
  for (const name of namesOf(images)) await docker('push', name);
  await docker('rmi', ...namesOf(images));
  return JSON.parse(JSON.stringify(images).replaceAll(process.env.REGISTRY, host));
}

/** A raw payload's run id and bytes. `options` are those of `standInPayload`. */
export function payloadFor(warp, images, options) {
  const payload = {
    ...standInPayload({ warpUrl: warp.url, image: images.image, prompt: PROMPT, ...options }),
    sidecars: images.sidecars,
  };
  return { id: payload.run_id, body: Buffer.from(JSON.stringify(payload)) };
}
