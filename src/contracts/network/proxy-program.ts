import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Image } from '../../engine/images.js';
import type { ProxyProgram } from '../../engine/isolation.js';

const PATH = '/opt/oz-runtime/proxy.cjs';

/** The bundled proxy, to be run in an image that has Node. A running proxy reports `digest` in its replies. */
export function proxyProgram(image: Image): ProxyProgram & { digest: string } {
  // The image's id is part of the file, so that a new image also changes the digest and replaces the proxy.
  const content = `${readFileSync(new URL('../../proxy/bundle.cjs', import.meta.url), 'utf8')}\n// ${image.id}\n`;
  return {
    image,
    files: [{ path: PATH, content, executable: false }],
    command: ['node', PATH],
    digest: hash('sha256', content),
  };
}
