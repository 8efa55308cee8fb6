import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { within } from '../../async/timers.js';
import type { EngineSandboxes } from '../sandboxes.js';

const SCRIPT = readFileSync(new URL('../../../docker/open-files.sh', import.meta.url), 'utf8');
const ANSWER_MS = 2000;
const COMMAND = ['/bin/sh', '-c', SCRIPT];
/** The sandbox's own programs give the answer, so its length is limited. */
const MAX_CHUNKS = 64;

/** The bytes of the files that a sandbox has deleted but still has open, which no listing shows. Zero if it cannot tell. */
export async function sizeOfDeletedFiles(sandboxes: Pick<EngineSandboxes, 'exec'>, name: string): Promise<number> {
  const channel = await sandboxes.exec(name, COMMAND).catch(() => undefined);
  if (!channel) return 0;
  const reading = text(channel.output.take(MAX_CHUNKS)).catch(() => '');
  const output = (await within(ANSWER_MS, reading).finally(() => channel.close())) ?? '';
  const [disks = [], ...files] = output.split('\n').map((line) => line.split(' '));
  const sizes = new Map<string, number>();
  for (const [device = '', links, inode = '', blocks, blockSize] of files)
    if (links === '0' && disks.includes(device))
      sizes.set(`${device} ${inode}`, Number(blocks) * Number(blockSize) || 0);
  return sizes.values().reduce((sum, size) => sum + Math.max(size, 0), 0);
}
