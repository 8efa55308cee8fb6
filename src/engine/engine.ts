import type { Readable, Writable } from 'node:stream';
import type { WriteStream } from 'node:tty';
import type { Reference } from './reference.js';

export interface EngineFacts {
  /** For people: the product, its version and where it is. */
  description: string;
  platform: string;
  memory: number;
  /** Where sandboxes' files go, if this process can see that folder. */
  storagePath?: string;
  /** The Oz CLI, on an engine that has no images to find it in. */
  cli?: string;
  /** Limits that this engine cannot enforce, each with its fix. */
  warnings: string[];
  /** Whether agents go on running when the engine restarts. */
  liveRestore: boolean;
}

export interface Image {
  id: string;
  entrypoint: string[];
  /** As `NAME=value`. */
  env: string[];
  user: string;
}

/** A sandbox's whole configuration, beyond the settings that the engine was made with. It holds nothing of any run. */
export interface Shape {
  role: 'agent' | 'reporter';
  image: Image;
  sidecars: { image: Image; path: string; writable: boolean }[];
  memory: number;
  cpus?: number;
  /** The workspace outlives the sandbox, under the sandbox's name, until `removeWorkspace`. */
  keepsWorkspace?: boolean;
  /** Takes the workspace that an earlier sandbox kept, in place of an empty one. */
  workspaceOf?: string;
  /** Added to the image's own, as root's. An engine with no images leaves them out. */
  files?: { path: string; content: string; executable: boolean }[];
  /** Cut off from all but the runtime's proxy, by the engine's `fence`. An engine with none ignores this. */
  offline?: boolean;
}

export interface Listed {
  name: string;
  role: Shape['role'];
  running: boolean;
}

/** What ended a sandbox from outside, on an engine that can tell. `detail` is in the engine's words, and may be empty. */
export interface Disruption {
  kind: 'evicted' | 'deleted' | 'node_lost';
  detail: string;
}

/** `signalled` says that the engine is known to have sent the sandbox SIGTERM or SIGKILL, on anyone's behalf. */
export type SandboxStatus =
  | { state: 'running'; signalled: boolean }
  | {
      state: 'stopped';
      signalled: boolean;
      exitCode: number;
      oomKilled: boolean;
      stoppedAt: number;
      /** The engine has forgotten the time around this exit, as it does when it restarts, so `signalled` says nothing. */
      unobserved?: boolean;
      disruption?: Disruption;
    }
  /** Made, but never started. */
  | { state: 'unstarted' }
  | { state: 'gone'; disruption?: Disruption };

/** A process's standard input and output. `output` ends, without an error, when the process or the connection does. */
export interface Channel {
  input: Writable;
  output: Readable;
  close(): void;
}

export interface Terminal {
  stdin: Readable;
  stdout: Writable;
  stderr: Writable;
  /** The person's terminal, if the command is to have one of its size. */
  tty?: WriteStream;
}

export interface LogBatch {
  /** An engine that cannot keep the two streams apart gives both as `stdout`. */
  parts: { stream: 'stdout' | 'stderr'; bytes: Buffer }[];
  /** Resumes right after this batch. */
  cursor: string;
  /** The engine no longer has the output between the previous cursor and this batch. */
  gap: boolean;
}

export interface PullProgress {
  done: number;
  total: number;
}

/** How many sandboxes were ever fed, and when the newest of their executions was accepted. */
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

/** The engine did not answer, so the call may or may not have taken effect. */
export class EngineUnavailable extends Error {}

/** The engine answered that a step of a launch failed. */
export class LaunchError extends Error {
  constructor(
    readonly reason: 'image_pull' | 'sidecar_prep' | 'unschedulable' | 'container_create' | 'container_start',
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}

/** A pull failed because the registry is down or rate-limits, and not because it refused. */
export class RegistryUnavailable extends LaunchError {}

/** A sandbox has waited its whole time, `since` then, for memory or the like that other sandboxes may hold. */
export class NoRoom extends LaunchError {
  constructor(
    message: string,
    hint: string,
    readonly since: number,
  ) {
    super('unschedulable', message, hint);
  }
}

/** Is told now and then whether a sandbox is waiting for such room. */
export type Cramped = (waiting: boolean) => void;

/** The program in src/proxy/, whose subcommands and ports are in src/proxy/protocol.ts. It needs no privilege. */
export interface ProxyProgram {
  /** Has `node` on its PATH. */
  image: Image;
  files: NonNullable<Shape['files']>;
  /** Replaces the image's entrypoint. A subcommand and its arguments go after it. */
  command: string[];
}

export interface RaisedFence {
  /** What `exec` takes to reach the proxy's container. */
  proxy: string;
  /** The proxy's IP address as sandboxes reach it. Agents keep it, so it stays the same when the proxy is made again. */
  address: string;
  /** Whether the rules were in place, were missing and have been put back, or cannot be read. */
  rules: 'held' | 'mended' | 'unknown';
  /** What the operator should do if the probe fails. */
  fix: string;
}

/**
 * Lets `offline` sandboxes open connections to the proxy's port and to nothing else: not to DNS, the host or each other.
 * The proxy knows a sandbox by its source address, so one must be unable to forge that (drop NET_RAW), and no NAT may lie
 * between. Allow-lists and counts are the runtime's business: it speaks to the proxy through `exec`.
 */
export interface Fence {
  /**
   * Puts the rules in place, and has one proxy running `serve`, with the way out that an ordinary sandbox has. A proxy
   * that runs is left alone, and is not in `list`. Called often, one call at a time. Refuses with a LaunchError.
   */
  raise(program: ProxyProgram): Promise<RaisedFence>;
  /** Removes the proxy. The rules may stay. */
  lower(): Promise<void>;
  /** The source address of each running offline sandbox, by its name. */
  addresses(): Promise<Map<string, string>>;
  /**
   * Runs `probe NAME=ADDRESS:PORT...` once, cut off as a sandbox is, and gives its output. `proxy` names the proxy's port,
   * and must be reached. The rest must not be, and are listeners of the runtime's own: at least `neighbour`, which is the
   * canary port of the proxy's container, and `host`, a `listen` in the host's network, if the engine can run one.
   */
  probe(program: ProxyProgram): Promise<string>;
  /**
   * Set by the runtime. `create` awaits it once an offline sandbox has its address, and fails if it does, so that what
   * the last holder of that address was allowed is gone before anything runs there. It calls the methods above.
   */
  created?: () => Promise<void>;
}

/**
 * What the runtime needs of a container engine. An engine sees only its own runtime's sandboxes, and to remove
 * or signal something that is already gone is a success.
 */
export interface Engine {
  /** Without one, runs under `deny_network` are not launched. */
  readonly fence?: Fence;

  /** Reaches the engine afresh. Called at start-up and after any doubt. */
  connect(): Promise<EngineFacts>;
  /**
   * Keeps sandboxes away from `blocked_ranges`, on an engine that is responsible for that. Called often. Gives the
   * reason, with its fix, if they are not kept away, and then none may be made.
   */
  secureNetwork?(): Promise<string | undefined>;
  /** Names sandboxes that may have stopped, until the connection ends. Only a prompt to ask for their status. */
  watch(prompt: (name: string) => void, signal: AbortSignal): Promise<void>;

  /** Looks a reference or an id up among the images that the engine has. */
  findImage(image: string): Promise<Image | undefined>;
  pullImage(reference: Reference, progress: (progress: PullProgress) => void, signal: AbortSignal): Promise<void>;
  /** Gets an image ready to be a read-only sidecar, ahead of `create`, which would otherwise do it. */
  prepareSidecar(image: Image): Promise<void>;
  /** Drops what was prepared from an image, and the image too if it was pulled. False while something uses it. */
  forgetImage(id: string, pulledAs: string | undefined): Promise<boolean>;

  /** Makes a sandbox and starts `command` in it, with its standard input open. */
  create(name: string, shape: Shape, command: string[], cramped?: Cramped): Promise<void>;
  /** Connects to the command's input and output. Closing the channel ends that input for good. */
  attach(name: string): Promise<Channel>;
  exec(name: string, command: string[]): Promise<Channel>;
  /** An exec for a person. Gives its exit status. */
  terminal(name: string, command: string[], terminal: Terminal): Promise<number>;
  status(name: string): Promise<SandboxStatus>;
  list(): Promise<Listed[]>;
  logs(name: string, options: { cursor?: string; follow: boolean; signal?: AbortSignal }): AsyncIterable<LogBatch>;
  signal(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void>;
  /** Removes a sandbox with all that is private to it, but for a kept workspace. */
  remove(name: string): Promise<void>;

  /** The names of the kept workspaces. */
  workspaces(): Promise<string[]>;
  removeWorkspace(name: string): Promise<void>;

  /** The ledger is kept on the engine, so that it outlives any copy of the database. */
  readLedger(): Promise<Ledger | undefined>;
  writeLedger(ledger: Ledger): Promise<void>;
  /** Removes whatever an interrupted call left behind, other than sandboxes. */
  sweep(): Promise<void>;
  /** Removes everything of this runtime's, running sandboxes included. For instances that were made to be thrown away. */
  purge(): Promise<void>;
}
