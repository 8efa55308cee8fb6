import { tmpdir, totalmem } from 'node:os';
import { resolve } from 'node:path';
import type { EngineDoctor } from '../doctor.js';
import type { Engine, EngineFacts, EngineOptions, Notes, Warning } from '../engine.js';
import type { EngineImages, Image } from '../images.js';
import { HostDisk } from './disk.js';
import { findCli } from './environment.js';
import { asPromise, removeFolder } from './files.js';
import { HostFolder, HostLedger, HostWorkspaces } from './folder.js';
import { HostSandboxes } from './sandboxes.js';

const FOLDER_NOTE = 'host_folder';
const IMAGE_ID = 'host:';
const WARNINGS: Warning[] = [
  [
    "The host engine isolates nothing: an agent can read and change all that this user can, including other runs and the runtime's data.",
    'Use the docker engine for work that you do not trust.',
  ],
  [
    'The host engine enforces no memory, CPU, process, disk or network limits, and cannot tell an OOM kill.',
    'Use the docker engine for those.',
  ],
  ['The host engine ignores images, sidecars and volumes.', 'Install what agents need on this machine.'],
];

export const hostDoctor: EngineDoctor = { connectFix: 'Set OZ_BIN to the Oz CLI, or put `oz` on the PATH.' };

interface HostEngineOptions extends Pick<EngineOptions, 'instance' | 'env'> {
  /** Keeps the folder's path, so that a start with another TMPDIR still finds its agents. */
  notes?: Notes;
}

/** Every image is the machine itself. Ids still differ by name, so that runs of different images share no reporter. */
class HostImages implements EngineImages {
  find(image: string): Promise<Image> {
    const id = image.startsWith(IMAGE_ID) ? image : IMAGE_ID + image;
    return Promise.resolve({ id, entrypoint: [], env: [], user: '' });
  }
}

/** Runs each sandbox as a detached process on this machine, with a folder of its own. */
export class HostEngine implements Engine {
  readonly sandboxes: HostSandboxes;
  readonly workspaces: HostWorkspaces;
  readonly ledger: HostLedger;
  readonly disk: HostDisk;
  readonly images = new HostImages();
  /** The folder is outside the data folder, because it holds agents' output before it is masked. */
  readonly #folder: HostFolder;

  constructor(private readonly options: HostEngineOptions) {
    const { instance, notes, env } = options;
    this.#folder = new HostFolder(notes?.get(FOLDER_NOTE) ?? resolve(env.TMPDIR || tmpdir(), `oz-runtime-${instance}`));
    this.sandboxes = new HostSandboxes(this.#folder, env);
    this.workspaces = new HostWorkspaces(this.#folder);
    this.ledger = new HostLedger(this.#folder);
    this.disk = new HostDisk(this.#folder);
  }

  connect(): Promise<EngineFacts> {
    return asPromise(() => {
      const { env, notes } = this.options;
      const cli = findCli(env);
      this.#folder.ensure();
      if (notes?.get(FOLDER_NOTE) === undefined) notes?.set(FOLDER_NOTE, this.#folder.path);
      return {
        description: `This machine, with no containers, running ${cli}`,
        platform: `${process.platform}/${process.arch === 'x64' ? 'amd64' : process.arch}`,
        memory: totalmem(),
        storagePath: this.#folder.path,
        cli,
        warnings: WARNINGS,
        liveRestore: true,
      };
    });
  }

  async sweep(): Promise<void> {
    for (const name of this.#folder.sandboxNames())
      if (!this.#folder.sandbox(name).role) await this.sandboxes.remove(name);
  }

  async purge(): Promise<void> {
    await Promise.all(this.#folder.sandboxNames().map((name) => this.sandboxes.remove(name)));
    await removeFolder(this.#folder.path);
  }
}
