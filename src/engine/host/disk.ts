import { execFile } from 'node:child_process';
import type { EngineDisk } from '../engine.js';
import type { HostFolder } from './folder.js';

/** `du` exits 1 if a file vanishes or a path is missing, and still prints the other sizes. */
function sizeOf(paths: string[]): Promise<number> {
  return new Promise((resolve) => {
    execFile('du', ['-sk', ...paths], (_, output) => {
      const kibibytes = output.split('\n').reduce((sum, line) => sum + (parseInt(line) || 0), 0);
      resolve(kibibytes * 1024);
    });
  });
}

/** Measures each sandbox's own folders. What an agent writes elsewhere on the machine is not counted. */
export class HostDisk implements EngineDisk {
  constructor(private readonly folder: HostFolder) {}

  async usage(sandboxes: string[]): Promise<Map<string, number>> {
    const sizes = new Map<string, number>();
    for (const name of sandboxes)
      sizes.set(name, await sizeOf([this.folder.sandbox(name).folder, this.folder.workspace(name)]));
    return sizes;
  }
}
