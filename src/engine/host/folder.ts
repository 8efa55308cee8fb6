import { lstatSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { EngineLedger, EngineWorkspaces, Ledger } from '../engine.js';
import { EngineUnavailable } from '../errors.js';
import { unlessMissing } from './missing.js';
import { removeFolder, Sandbox } from './sandbox.js';

const KEPT = 'workspaces';

/** Turns what `work` throws into a rejection. */
export function promised<T>(work: () => T): Promise<T> {
  return new Promise((resolve) => resolve(work()));
}

/** The folder that holds each sandbox's files, the kept workspaces and the ledger. */
export class HostFolder {
  constructor(readonly path: string) {}

  readonly workspaces: EngineWorkspaces = {
    list: () => promised(() => unlessMissing(() => readdirSync(join(this.path, KEPT))) ?? []),
    remove: (name) => removeFolder(this.workspace(name)),
  };

  readonly ledger: EngineLedger = {
    read: () =>
      promised(() => {
        const text = unlessMissing(() => readFileSync(join(this.path, 'ledger.json'), 'utf8'));
        return text ? (JSON.parse(text) as Ledger) : undefined;
      }),
    write: async (ledger) => {
      this.claim();
      const path = join(this.path, 'ledger.json');
      await writeFile(`${path}.new`, JSON.stringify(ledger), { flush: true });
      await rename(`${path}.new`, path);
    },
  };

  /** A temporary folder is shared with other users, and may have been emptied since the last call. */
  claim(): void {
    try {
      mkdirSync(this.path, { recursive: true, mode: 0o700 });
    } catch (error) {
      throw new EngineUnavailable(`The host engine cannot make its folder: ${(error as Error).message}`);
    }
    const found = lstatSync(this.path);
    if (found.isDirectory() && found.uid === process.getuid?.() && (found.mode & 0o077) === 0) return;
    throw new EngineUnavailable(`${this.path} must be a folder of this user's with mode 0700. Fix or remove it.`);
  }

  sandboxNames(): string[] {
    const entries = unlessMissing(() => readdirSync(this.path, { withFileTypes: true })) ?? [];
    return entries.filter((entry) => entry.isDirectory() && entry.name !== KEPT).map(({ name }) => name);
  }

  workspace(name: string): string {
    return join(this.path, KEPT, name);
  }

  sandbox(name: string): Sandbox {
    return new Sandbox(join(this.path, name));
  }
}
