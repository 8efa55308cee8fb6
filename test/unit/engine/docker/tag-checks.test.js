import { pino } from 'pino';
import t from 'tap';
import { TagChecks } from '#src/engine/docker/tag-checks.js';
import { parseReference } from '#src/image-names/reference.js';

const [A, B] = ['a', 'b'].map((letter) => `sha256:${letter.repeat(64)}`);
const MIRRORED = { RegistryConfig: { Mirrors: ['https://mirror.example/'] } };

/** Whether a tag is confirmed after its trial, when the registry says that its digest is `A`. */
async function isConfirmed(name, repoDigest, { podman = false, info = {}, visible = false, laterId = '1' }) {
  let id = '1';
  const checks = new TagChecks({
    registries: { announcedDigest: async () => A },
    daemon: { get: async () => ({ podman, info }) },
    network: { isVisible: () => visible },
    inspect: async () => ({ image: { id }, repoDigests: repoDigest ? [repoDigest] : [] }),
    log: pino({ level: 'silent' }),
  });
  await checks.tryAfterPull(parseReference(name));
  id = laterId;
  return (await checks.confirm(parseReference(name))) !== undefined;
}

for (const [what, name, repoDigest, facts, expected] of [
  ["Docker Hub's short names", 'ubuntu:24.04', `ubuntu@${A}`, {}, true],
  ['another digest', 'ubuntu', `ubuntu@${B}`, {}, false],
  ['no digest', 'ubuntu', undefined, {}, false],
  ["another repository's digest", 'ubuntu', `debian@${A}`, {}, false],
  ['another image of the same index', 'ubuntu', `ubuntu@${A}`, { laterId: '2' }, false],
  ['Docker Hub behind a mirror', 'ubuntu', `ubuntu@${A}`, { info: MIRRORED }, false],
  ['another registry beside that mirror', 'a.example/b', `a.example/b@${A}`, { info: MIRRORED }, true],
  ['Podman', 'a.example/b', `a.example/b@${A}`, { podman: true }, false],
  ["the engine's loopback", 'localhost:5000/b', `localhost:5000/b@${A}`, { visible: true }, true],
  ['another loopback', 'localhost:5000/b', `localhost:5000/b@${A}`, {}, false],
]) {
  t.equal(await isConfirmed(name, repoDigest, facts), expected, what);
}
