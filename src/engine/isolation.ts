import type { Image } from './images.js';
import type { Shape } from './sandboxes.js';

/** The program in src/proxy/, whose subcommands and ports are in src/proxy/protocol.ts. It needs no privilege. */
export interface ProxyProgram {
  /** An image that has `node` on its PATH. */
  image: Image;
  files: NonNullable<Shape['files']>;
  /** Replaces the image's entrypoint. A subcommand and its arguments go after it. */
  command: string[];
}

export interface IsolationState {
  /** The name of the proxy's container, to pass to `sandboxes.exec`. */
  proxy: string;
  /** The proxy's IP address as sandboxes reach it. Agents keep it, so it stays the same when the proxy is made again. */
  address: string;
  /** The network rules were in place (`held`), were missing and have been put back (`mended`), or cannot be read. */
  rules: 'held' | 'mended' | 'unknown';
  /** What the operator should do if the probe fails. */
  fix: string;
}

/**
 * Lets `offline` sandboxes open connections to the proxy's port and to nothing else: not to DNS, the host or each other.
 * The proxy identifies a sandbox by its source address, so a sandbox must be unable to forge one (drop NET_RAW), and
 * there must be no NAT between them. The runtime, not the engine, sends the proxy its allow-lists, through `exec`.
 */
export interface NetworkIsolation {
  /**
   * Puts the rules in place, and keeps one proxy running `serve` on the ordinary sandboxes' network. A running proxy is
   * left alone, and is not in `sandboxes.list`. It is called often, one call at a time, and fails with a LaunchError.
   */
  ensure(program: ProxyProgram): Promise<IsolationState>;
  /** Removes the proxy. The rules may stay. */
  removeProxy(): Promise<void>;
  /** The source address of each running offline sandbox, by its name. */
  addresses(): Promise<Map<string, string>>;
  /** What `hostname` prints in a sandbox. It is undefined if the sandbox has gone. */
  hostname(sandbox: string): Promise<string | undefined>;
  /**
   * Runs `probe NAME=ADDRESS:PORT...` under an offline sandbox's rules, and resolves to its output. The target `proxy`
   * must be reachable, and no other may be. The others are the runtime's own listeners: `neighbour` is the proxy's
   * canary port, and `host`, if the engine can run it, is a `listen` in the host's network.
   */
  probe(program: ProxyProgram): Promise<string>;
}
