import type { Readable, Writable } from 'node:stream';
import type { WriteStream } from 'node:tty';
import type { Image } from './images.js';

export const WORKSPACE = '/workspace';

/** A sandbox's whole configuration, beyond the settings that the engine was made with. It holds nothing of any run. */
export interface Shape {
  role: 'agent' | 'reporter';
  image: Image;
  sidecars: { image: Image; path: string; writable: boolean }[];
  memory: number;
  cpus?: number;
  /** The workspace outlives the sandbox, under the sandbox's name, until `workspaces.remove`. */
  keepsWorkspace?: boolean;
  /** Takes the workspace that an earlier sandbox kept, in place of an empty one. */
  workspaceOf?: string;
  /** Files to add to the image's own, owned by root. An engine with no images leaves them out. */
  files?: { path: string; content: string; executable: boolean }[];
  /** The sandbox can reach only the runtime's proxy. An engine with no `isolation` ignores this. */
  offline?: boolean;
  /**
   * The image's workspace has up to this many bytes, and the sandbox gets a copy of it. On an overlay file system, a
   * folder that comes from the image cannot be renamed, so `git mv` would fail there.
   */
  copiedWorkspace?: number;
  /** The sandbox gives way to others when CPUs or memory are short, on an engine that can arrange that. */
  background?: boolean;
}

export interface SandboxSummary {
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
  /** The sandbox was created but never started. */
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
  /** The user's terminal. If it is given, the command gets a pseudo-terminal of the same size. */
  tty?: WriteStream;
}

export interface LogBatch {
  /** An engine that cannot keep the two streams apart gives both as `stdout`. */
  parts: { stream: 'stdout' | 'stderr'; bytes: Buffer }[];
  /** Pass this to `logs` to resume right after this batch. */
  cursor: string;
  /** The engine no longer has the output between the previous cursor and this batch. */
  gap: boolean;
}

export interface LogOptions {
  cursor?: string;
  follow: boolean;
  signal?: AbortSignal;
}

/** One runtime's sandboxes. To remove or signal a sandbox that is already gone is a success. */
export interface EngineSandboxes {
  /** Makes a sandbox and starts `command` in it, with its standard input open. */
  create(name: string, shape: Shape, command: string[]): Promise<void>;
  /**
   * Starts a sandbox's command again, on the files that the sandbox had, after killing whatever still runs in it.
   * Resolves to false if this sandbox cannot be started so. An engine that never can has no such method.
   */
  restart?(name: string): Promise<boolean>;
  /** Connects to the command's input and output. Closing the channel ends that input for good. */
  attach(name: string): Promise<Channel>;
  exec(name: string, command: string[]): Promise<Channel>;
  /** Runs an interactive command, and resolves to its exit status. */
  terminal(name: string, command: string[], terminal: Terminal): Promise<number>;
  status(name: string): Promise<SandboxStatus>;
  list(): Promise<SandboxSummary[]>;
  /** Reports each sandbox that may have stopped or been paused, until the connection ends. Only `status` says whether it has. */
  watch(onChange: (name: string) => void, signal: AbortSignal): Promise<void>;
  logs(name: string, options: LogOptions): AsyncIterable<LogBatch>;
  signal(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void>;
  /** Removes a sandbox and all that is private to it, except a kept workspace. */
  remove(name: string): Promise<void>;
}

/** Reads a log to its end, and joins both streams as text. */
export async function readOutput(batches: AsyncIterable<LogBatch>): Promise<string> {
  let output = '';
  for await (const { parts } of batches) output += parts.map(({ bytes }) => String(bytes)).join('');
  return output;
}
