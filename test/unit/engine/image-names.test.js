import t from 'tap';
import { imageMatcher, mapImage } from '#src/image-names/rules.js';
import { parseReference } from '#src/image-names/reference.js';

const DIGEST = `sha256:${'ab'.repeat(32)}`;

t.test('every way of writing an image gives one name, with a tag or a digest', async (t) => {
  for (const [text, canonical] of [
    ['ubuntu', 'docker.io/library/ubuntu:latest'],
    ['index.docker.io/ubuntu:22.04', 'docker.io/library/ubuntu:22.04'],
    ['warpdotdev/warp-agent', 'docker.io/warpdotdev/warp-agent:latest'],
    ['localhost/a', 'localhost/a:latest'],
    ['localhost:5000/a', 'localhost:5000/a:latest'],
    ['localhost:5000', 'docker.io/library/localhost:5000'],
    ['[::1]:5000/a__b/c--d:V_1.x', '[::1]:5000/a__b/c--d:V_1.x'],
    [`postgres@${DIGEST}`, `docker.io/library/postgres@${DIGEST}`],
    [`a.example/b:1@${DIGEST}`, `a.example/b@${DIGEST}`],
  ]) {
    t.has(parseReference(text), { canonical, pinned: text.includes('@') }, text);
  }
});

t.test('what is no image name never reaches a path of the API', async (t) => {
  const paths = ['', '/', 'a/', 'a//b', '../containers/json', 'a/../b', 'a?b', 'a#b', 'a%2fb', 'a..b/c'];
  const others = ['Ubuntu', 'a b', 'a\n', 'a:', 'a:-1', 'a@sha256:abc', 'https://a.example/b', 'a'.repeat(250)];
  for (const text of [...paths, ...others]) t.equal(parseReference(text), undefined, JSON.stringify(text));
});

t.test('a mapping rewrites whole components, and keeps the version unless it has its own', async (t) => {
  for (const [image, from, to, mapped] of [
    ['ubuntu:22.04', 'docker.io', 'mirror.example/hub', 'mirror.example/hub/library/ubuntu:22.04'],
    ['ubuntu', 'index.docker.io/', 'mirror.example:5000/', 'mirror.example:5000/library/ubuntu:latest'],
    ['docker.io/warpdotdev/agent:1', 'warpdotdev', 'mirror.example/warp', 'mirror.example/warp/agent:1'],
    [`ubuntu@${DIGEST}`, 'ubuntu', 'mirror.example/base', `mirror.example/base@${DIGEST}`],
    ['ubuntu:22.04', 'ubuntu', 'mirror.example/base:7', 'mirror.example/base:7'],
    ['ubuntu', 'ubuntu:latest', 'base:7', 'base:7'],
    [`ubuntu@${DIGEST}`, `ubuntu:22.04@${DIGEST}`, 'base:7', 'base:7'],
    ['ubuntu:22.04', 'ubuntu:22', 'base', 'ubuntu:22.04'],
    ['warpdotdev-fork/agent', 'warpdotdev', 'mirror.example', 'warpdotdev-fork/agent'],
    ['a.example:5000/b', 'a.example', 'mirror.example', 'a.example:5000/b'],
  ]) {
    t.equal(mapImage(image, [{ from, to }]), mapped, `${image} by ${from}`);
  }
  const twice = [
    { from: 'a', to: 'b' },
    { from: 'b', to: 'c' },
    { from: 'a', to: 'd' },
  ];
  t.equal(mapImage('a:1', twice), 'b:1', 'only the first match applies');
});

t.test('a pattern allows what it says and no look-alike', async (t) => {
  for (const [pattern, allowed, refused] of [
    ['**', ['a.example/b'], []],
    ['ubuntu', ['ubuntu:22.04', `docker.io/library/ubuntu@${DIGEST}`], ['ubuntu2', 'x/ubuntu', 'a.example/ubuntu']],
    ['ubuntu:22.*', ['ubuntu:22.04'], ['ubuntu:24.04', 'ubuntu', `ubuntu:22.04@${DIGEST}`]],
    [`ubuntu:22.04@${DIGEST}`, [`ubuntu@${DIGEST}`], ['ubuntu:22.04']],
    ['docker.io/**', ['ubuntu', 'warpdotdev/agent'], ['a.example/b']],
    ['ghcr.io/acme/*', ['ghcr.io/acme/a', 'GHCR.IO/acme/a/b:1'], ['ghcr.io/acme2/a', 'ghcr.io.example/acme/a']],
    [' ghcr.io/acme/ ', ['ghcr.io/acme/a'], ['ghcr.io/acme']],
    ['ghcr.io/', ['ghcr.io/a'], ['a']],
    ['*.acme.example/*', ['eu.acme.example/a'], ['other.example/eu.acme.example/a', 'eu.acme.example.org/a']],
    ['localhost:*/a', ['localhost:5000/a'], ['localhost:5000/b/a']],
    ['[::1]:5000/*', ['[::1]:5000/a'], ['ubuntu']],
    ['!other.example/*', [], ['a.example/b', 'other.example/b']],
    ['a.example/!b', [], ['a.example/c']],
  ]) {
    t.same([...allowed, ...refused].filter(imageMatcher(pattern)), allowed, pattern);
  }
});
