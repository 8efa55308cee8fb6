import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Image } from '../../engine/images.js';
import type { ProxyProgram } from '../../engine/isolation.js';

const PATH = '/opt/oz-runtime/proxy.cjs';

/** The bundled program, to be run in an image that has Node. `digest` is what its replies will say. */
export function proxyProgram(image: Image): ProxyProgram & { digest: string } {
  // With the image's id in the file, a proxy on an older image is as out of date as an older program.
  const content = `${readFileSync(new URL('../../proxy/bundle.cjs', import.meta.url), 'utf8')}\n// ${image.id}\n`;
  return {
    image,
    files: [{ path: PATH, content, executable: false }],
    command: ['node', PATH],
    digest: createHash('sha256').update(content).digest('hex'),
  };
}
