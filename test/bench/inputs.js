import { randomBytes } from 'node:crypto';
import { agentFiles } from '#src/demo/images.js';
import { standInPayload } from '#src/demo/payload.js';
import { image } from '../support/images.js';

export const SIZES = {
  small: { sidecars: [5], variables: 5, prompt: 2000, hasTargets: true },
  large: { sidecars: [500, 5, 5], variables: 500, prompt: 2_000_000 },
};

/** Files of 250 kB that no registry or engine has seen, and that compress to about half, as programs do. */
function filler(megabytes) {
  return Object.fromEntries(
    Array.from({ length: megabytes * 4 }, (_, index) => [
      `lib/${index}`,
      Buffer.from(randomBytes(125_000).toString('hex')),
    ]),
  );
}

/** A new task image of 5 MB, and new sidecars of the sizes given in MB. The first of them is /agent. */
export async function newImages(megabytes) {
  const name = randomBytes(4).toString('hex');
  const sidecars = [];
  for (const [index, size] of megabytes.entries()) {
    const files = { ...filler(size - 2), ...(index === 0 && agentFiles()) };
    const mount_path = index === 0 ? '/agent' : `/mnt/${index}`;
    sidecars.push({ image: await image(`${name}-${index}`, { files }), mount_path, read_write: false });
  }
  return { image: await image(`${name}-task`, { files: filler(3) }), sidecars };
}

export const namesOf = ({ image: task, sidecars }) => [task, ...sidecars.map((sidecar) => sidecar.image)];

const built = new Map();
export function imagesFor(size) {
  if (!built.has(size)) built.set(size, newImages(size.sidecars));
  return built.get(size);
}

/** A raw payload of the given size, and its bytes. */
export function payloadFor(warp, size, images, script = '') {
  const variable = (_, index) => [`SETTING_${index}`, randomBytes(20).toString('hex')];
  const env = Object.fromEntries(Array.from({ length: size.variables - 5 }, variable));
  const prompt = 'The checkout test fails one time in ten.\n'.repeat(size.prompt / 41);
  const payload = {
    ...standInPayload({ warpUrl: warp.url, image: images.image, script, env, prompt }),
    sidecars: images.sidecars,
  };
  return { id: payload.run_id, body: Buffer.from(JSON.stringify(payload)) };
}
