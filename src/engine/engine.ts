import type { Logger } from 'pino';
import type { Settings } from '../config/settings.js';
import type { EngineBuiltImages, EngineImages } from './images.js';
import type { NetworkIsolation } from './isolation.js';
import type { EngineSandboxes, Shape } from './sandboxes.js';

export interface EngineOptions {
  /** Tells this runtime's objects from another's. It has at most 11 characters, to fit in a network device's name. */
  instance: string;
  settings: Settings;
  notes: Notes;
  env: NodeJS.ProcessEnv;
  log: Logger;
}

export type Warning = [problem: string, fix: string];

export interface EngineFacts {
  /** The product, its version and its address, for display. */
  description: string;
  platform: string;
  memory: number;
  /** Where sandboxes' files go, if this process can see that folder. */
  storagePath?: string;
  /** The Oz CLI, on an engine that has no images to find it in. */
  cli?: string;
  /** What the settings ask for and this engine cannot give. */
  warnings: Warning[];
  /** Whether agents go on running when the engine restarts. */
  liveRestore: boolean;
}

/** How many sandboxes were ever sent a launch script, and when the newest of their executions was accepted. */
export interface Ledger {
  launches: number;
  acceptedAt: number;
}

/** Where an engine keeps the few facts that must outlive the process. */
export interface Notes {
  get(name: string): string | undefined;
  set(name: string, value: string): void;
  delete(name: string): void;
}

/** The ledger is kept on the engine, so that it outlives any copy of the database. */
export interface EngineLedger {
  read(): Promise<Ledger | undefined>;
  write(ledger: Ledger): Promise<void>;
}

/** The workspaces that outlive their sandboxes. Each has the name of the sandbox that made it. */
export interface EngineWorkspaces {
  list(): Promise<string[]>;
  remove(name: string): Promise<void>;
}

export interface EngineCapacity {
  /** The shapes of the sandboxes whose `create` is waiting for memory or CPUs that other sandboxes may hold. */
  unschedulable(): Shape[];
}

export interface EngineDisk {
  /** The most of a sandbox's output that the engine keeps, if `usage` leaves that output out. */
  readonly logLimit?: number;
  /**
   * The bytes that each of these sandboxes has written, with its workspace. It reads every file's size, so it can take
   * long. `withDeletedFiles` adds the files that are deleted but still open, where the engine can, and takes longer.
   */
  usage(sandboxes: string[], options: { withDeletedFiles: boolean }): Promise<Map<string, number>>;
}

/** What the runtime needs of a container engine, with one interface for each resource. */
export interface Engine {
  readonly sandboxes: EngineSandboxes;
  readonly images: EngineImages;
  readonly workspaces: EngineWorkspaces;
  readonly ledger: EngineLedger;
  /** Only on an engine that can make an image of a sandbox. */
  readonly builtImages?: EngineBuiltImages;
  /** Only on an engine that reserves memory and CPUs for each sandbox, and so can be full. */
  readonly capacity?: EngineCapacity;
  /** Only on an engine that can cut a sandbox off from the network. */
  readonly isolation?: NetworkIsolation;
  /** Only on an engine whose sandboxes share a disk of this machine. */
  readonly disk?: EngineDisk;

  /** The cheapest call that a hung engine does not answer. An engine that is part of this process has none. */
  ping?(): Promise<unknown>;
  /** Connects and reads the facts again. It is called at start-up, and whenever the engine seems to be down. */
  connect(): Promise<EngineFacts>;
  /**
   * Repairs whatever the engine needs for a sandbox to be safe. If it cannot, it resolves to the reason and its fix,
   * and no sandbox may be made. It is called often.
   */
  launchBlocker?(): Promise<string | undefined>;
  /** Removes whatever an interrupted call left behind, other than sandboxes. */
  sweep(): Promise<void>;
  /** Removes all of this runtime's objects, running sandboxes included. It is for temporary instances. */
  purge(): Promise<void>;
}
