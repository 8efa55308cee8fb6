import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Everything in the files under a folder, as one string of bytes. */
export function contentsOf(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => {
      try {
        return readFileSync(join(entry.parentPath, entry.name), 'latin1');
      } catch (error) {
        if (error.code === 'ENOENT') return '';
        throw error;
      }
    })
    .join('\n');
}
