import { lstatSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { EngineLedger, EngineWorkspaces, Ledger } from '../engine.js';
import { EngineUnavailable } from '../errors.js';
import { asPromise, removeFolder, unlessMissing } from './files.js';
import { Sandbox } from './sandbox.js';

const WORKSPACES = 'workspaces';
const LEDGER = 'ledger.json';

/** The folder that holds each sandbox's files, the kept workspaces and the ledger. */
export class HostFolder {
  constructor(readonly path: string) {}

  /** Makes the folder and checks that it is private. The temporary folder is shared, and may be emptied at any time. */
  ensure(): void {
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
    return entries.filter((entry) => entry.isDirectory() && entry.name !== WORKSPACES).map(({ name }) => name);
  }

  workspace(name: string): string {
    return join(this.path, WORKSPACES, name);
  }

  sandbox(name: string): Sandbox {
    return new Sandbox(join(this.path, name));
  }
}

export class HostWorkspaces implements EngineWorkspaces {
  constructor(private readonly folder: HostFolder) {}

  list(): Promise<string[]> {
    return asPromise(() => unlessMissing(() => readdirSync(join(this.folder.path, WORKSPACES))) ?? []);
  }

  remove(name: string): Promise<void> {
    return removeFolder(this.folder.workspace(name));
  }
}

export class HostLedger implements EngineLedger {
  constructor(private readonly folder: HostFolder) {}

  async read(): Promise<Ledger | undefined> {
    const text = await asPromise(() => unlessMissing(() => readFileSync(join(this.folder.path, LEDGER), 'utf8')));
    return text ? (JSON.parse(text) as Ledger) : undefined;
  }

  async write(ledger: Ledger): Promise<void> {
    this.folder.ensure();
    const path = join(this.folder.path, LEDGER);
    await writeFile(`${path}.new`, JSON.stringify(ledger), { flush: true });
    await rename(`${path}.new`, path);
  }
}
