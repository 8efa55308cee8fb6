import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import tar from 'tar-stream';

/** A link or a folder. */
type SpecialFile = Omit<Parameters<tar.Pack['entry']>[0], 'name'>;

/** Files by their path in the image. Text that starts with #! is executable. */
export type Files = Record<string, string | Buffer | SpecialFile>;

/** The folder of the stand-in agent's code, on this machine and in an /agent sidecar. */
export const SESSION_FOLDER = { host: new URL('agent/', import.meta.url), sidecar: 'opt/stand-in' };

export const standInFile = (name: string): Buffer =>
  readFileSync(new URL(`../../docker/stand-in/${name}`, import.meta.url));

/** The files of an /agent sidecar, laid out as in Warp's. */
export function agentFiles(): Files {
  const { host, sidecar } = SESSION_FOLDER;
  const session = readdirSync(host).map((name) => [`${sidecar}/${name}`, readFileSync(new URL(name, host))] as const);
  return {
    'entrypoint.sh': standInFile('entrypoint.sh'),
    'opt/warpdotdev/oz-stable/oz': standInFile('oz'),
    [`${sidecar}/package.json`]: '{"type":"module"}',
    ...Object.fromEntries(session),
  };
}

export async function docker(...args: string[]): Promise<string> {
  return (await promisify(execFile)('docker', args, { maxBuffer: 2 ** 28 })).stdout.trim();
}

function packBusybox(pack: tar.Pack): void {
  const path = process.env.BUSYBOX;
  if (!path) throw new Error('BUSYBOX is not set. Run this through scripts/with-docker.sh.');
  pack.entry({ name: 'bin/busybox', mode: 0o755 }, readFileSync(path));
  for (const applet of execFileSync(path, ['--list'], { encoding: 'utf8' }).split('\n')) {
    if (applet && applet !== 'busybox') pack.entry({ name: `bin/${applet}`, type: 'symlink', linkname: 'busybox' });
  }
  pack.entry({ name: 'tmp/', type: 'directory', mode: 0o1777 });
  pack.entry({ name: 'etc/passwd' }, 'root:x:0:0::/root:/bin/sh\nagent:x:1234:4321::/tmp:/bin/sh\n');
  pack.entry({ name: 'etc/group' }, 'root:x:0:\nagents:x:4321:\n');
}

/** Imports an image of busybox and some files. `changes` are Dockerfile lines such as `USER agent`. */
export async function buildImage(
  name: string,
  { files = {}, changes = [], busybox = true }: { files?: Files; changes?: string[]; busybox?: boolean } = {},
): Promise<string> {
  const pack = tar.pack();
  if (busybox) packBusybox(pack);
  for (const [path, content] of Object.entries(files)) {
    if (typeof content !== 'string' && !Buffer.isBuffer(content)) {
      pack.entry({ name: path, ...content });
      continue;
    }
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    const executable = /^(#!|.ELF)/.test(bytes.toString('latin1', 0, 4));
    pack.entry({ name: path, mode: executable ? 0o755 : 0o644 }, bytes);
  }
  pack.finalize();
  const args = ['import', ...changes.flatMap((change) => ['--change', change]), '-', name];
  const child = spawn('docker', args, { stdio: ['pipe', 'ignore', 'inherit'] });
  // A broken pipe is ignored, since the exit status reports a failed import.
  child.stdin.on('error', () => undefined);
  const [[status]] = await Promise.all([
    once(child, 'exit') as Promise<[number]>,
    pipeline(pack as AsyncIterable<Buffer>, child.stdin),
  ]);
  if (status !== 0) throw new Error(`docker import failed for ${name}.`);
  return name;
}

/** The stand-in for Warp's /agent sidecar. */
export function buildAgentImage(name: string): Promise<string> {
  return buildImage(name, { files: agentFiles(), changes: ['USER agent'] });
}
