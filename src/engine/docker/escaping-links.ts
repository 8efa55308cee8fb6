import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import type { Entry } from './files.js';

/** In an image, `..` stops at the root. This returns a link's target without the parts that would go above it. */
function withinRoot(name: string, target: string): string {
  const folder = posix.dirname(name);
  if (posix.isAbsolute(target) || !/^\.\.(\/|$)/.test(posix.join(folder, target))) return target;
  return posix.relative(posix.join('/', folder), posix.join('/', folder, target)) || '.';
}

/** Finds the links that point above an archive's root, and corrects them. Others can read the stream meanwhile. */
export async function correctedLinks(archive: Readable): Promise<Entry[]> {
  const extract = archive.pipe(tar.extract() as tar.Extract & NodeJS.WritableStream);
  const links: Entry[] = [];
  archive.on('close', () => archive.readableEnded || extract.destroy());
  for await (const file of extract) {
    const { name, type, linkname, uid, gid, mtime } = file.header;
    const target = type === 'symlink' ? withinRoot(name, linkname) : linkname;
    if (target !== linkname) links.push({ name, type, linkname: target, uid, gid, mtime });
    file.resume();
  }
  return links;
}

/** Rewrites an archive with those links corrected, since an older engine refuses them. It loses extended attributes. */
export function withCorrectedLinks(archive: Readable): Readable {
  const [extract, pack] = [tar.extract(), tar.pack()];
  // Whoever reads the result sees its error; this keeps one that comes earlier from ending the process.
  pack.on('error', () => undefined);
  const copy = async (): Promise<void> => {
    for await (const file of extract) {
      const { name, type, linkname, size, mode, mtime, uid, gid, devmajor, devminor } = file.header;
      const target = type === 'symlink' ? withinRoot(name, linkname) : linkname;
      const entry = pack.entry({ name, type, linkname: target, size, mode, mtime, uid, gid, devmajor, devminor });
      if (type === 'file') await pipeline(file as AsyncIterable<Buffer>, entry as unknown as NodeJS.WritableStream);
      else file.resume();
    }
    pack.finalize();
  };
  Promise.all([pipeline(archive, extract as unknown as NodeJS.WritableStream), copy()]).catch((error: unknown) =>
    pack.destroy(error as Error),
  );
  return Readable.from(pack as AsyncIterable<Buffer>);
}
