import { randomBytes } from 'node:crypto';
import { buildImage, buildStandInImages } from '../../dist/demo/images.js';

if (!process.env.REGISTRY) throw new Error('This test needs an engine. Run it through scripts/with-docker.sh.');

/** Test files share an engine, so each names its images under a prefix of its own. */
export const PREFIX = `${process.env.REGISTRY}/t${randomBytes(4).toString('hex')}`;

let built;
/** The stand-in task image and /agent sidecar: `{ image, agentImage }`. They are on the engine, not in the registry. */
export function standInImages() {
  return (built ??= buildStandInImages(PREFIX));
}

/** Builds an image under this file's prefix. See `buildImage` for the options. */
export function image(name, options) {
  return buildImage(`${PREFIX}/${name}`, options);
}
