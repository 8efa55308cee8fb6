import { deflateSync } from 'node:zlib';

// The bodies of file diffs that git does not make for us. Contents are bytes, held as Latin-1 text.

const BASE85 = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';
const BYTES_IN_LINE = 52;

/** Git takes a file for binary if a NUL comes early in it. */
export function isBinary(content: string): boolean {
  return content.slice(0, 8000).includes('\0');
}

export function newFileHunk(content: string): string {
  if (content === '') return '';
  const lines = content.replace(/\n$/, '').split('\n');
  const end = content.endsWith('\n') ? '' : '\\ No newline at end of file\n';
  return `@@ -0,0 +1,${lines.length} @@\n+${lines.join('\n+')}\n${end}`;
}

/** One line of a binary patch: a letter for its length, and then five digits for each four bytes. */
function encodeLine(bytes: Buffer): string {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  let line = BASE85.charAt(9 + bytes.length);
  for (let at = 0; at < padded.length; at += 4) {
    const word = padded.readUInt32BE(at);
    for (let place = 85 ** 4; place >= 1; place /= 85) line += BASE85.charAt(Math.floor(word / place) % 85);
  }
  return line;
}

/** A binary patch that gives a file this content. Git's own may be a delta, in which no secret could be found. */
export function binaryPatch(content: string): string {
  const deflated = deflateSync(Buffer.from(content, 'latin1'));
  const lines = [`GIT binary patch\nliteral ${content.length}`];
  for (let at = 0; at < deflated.length; at += BYTES_IN_LINE)
    lines.push(encodeLine(deflated.subarray(at, at + BYTES_IN_LINE)));
  return `${lines.join('\n')}\n\n`;
}
