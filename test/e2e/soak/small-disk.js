import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const BLOCK = Buffer.alloc(2 ** 22);

/** A tmpfs in the soak's own mount namespace. */
export class SmallDisk {
  #toppingUp;

  constructor(path, mebibytes) {
    this.path = path;
    mkdirSync(path, { recursive: true });
    execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${mebibytes}m`, 'tmpfs', path]);
  }

  get isFull() {
    return this.#toppingUp !== undefined;
  }

  /** Takes all the free space, and any that is freed later, until `free` is called. */
  fill() {
    const topUp = () => {
      try {
        for (;;) appendFileSync(join(this.path, 'filler'), BLOCK);
      } catch (error) {
        if (error.code !== 'ENOSPC') throw error;
      }
    };
    topUp();
    this.#toppingUp = setInterval(topUp, 100);
  }

  free() {
    clearInterval(this.#toppingUp);
    this.#toppingUp = undefined;
    rmSync(join(this.path, 'filler'));
  }
}
