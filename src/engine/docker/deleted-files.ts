import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { within } from '../../async/timers.js';
import type { EngineSandboxes } from '../sandboxes.js';

const SCRIPT = readFileSync(new URL('../../../docker/open-files.sh', import.meta.url), 'utf8');
const ANSWER_MS = 2000;
const COMMAND = ['/bin/sh', '-c', SCRIPT];
/** The sandbox's own programs give the answer, so its length is limited. */
const MAX_CHUNKS = 64;

async function listOpenFiles(sandboxes: Pick<EngineSandboxes, 'exec'>, name: string): Promise<string | undefined> {
  const channel = await sandboxes.exec(name, COMMAND);
  return within(ANSWER_MS, text(channel.output.take(MAX_CHUNKS))).finally(() => channel.close());
}

/** The bytes of the files that a sandbox has deleted but still has open, which no listing shows. Zero if it cannot tell. */
export async function sizeOfDeletedFiles(sandboxes: Pick<EngineSandboxes, 'exec'>, name: string): Promise<number> {
  // An exec in a frozen sandbox can hang before it starts, so the time limit covers that too.
  const output =
    (await within(
      ANSWER_MS,
      listOpenFiles(sandboxes, name).catch(() => ''),
    )) ?? '';
  const [disks = [], ...files] = output.split('\n').map((line) => line.split(' '));
  const sizes = new Map<string, number>();
  for (const [device = '', links, inode = '', blocks, blockSize] of files)
    if (links === '0' && disks.includes(device))
      sizes.set(`${device} ${inode}`, Number(blocks) * Number(blockSize) || 0);
  return sizes.values().reduce((sum, size) => sum + Math.max(size, 0), 0);
}
