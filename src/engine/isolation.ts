import type { Image } from './images.js';
import type { Shape } from './sandboxes.js';

/** The program in src/proxy/, whose subcommands and ports are in src/proxy/protocol.ts. It needs no privilege. */
export interface ProxyProgram {
  /** Has `node` on its PATH. */
  image: Image;
  files: NonNullable<Shape['files']>;
  /** Replaces the image's entrypoint. A subcommand and its arguments go after it. */
  command: string[];
}

export interface IsolationState {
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
export interface NetworkIsolation {
  /**
   * Puts the rules in place, and has one proxy running `serve`, with the way out that an ordinary sandbox has. A proxy
   * that runs is left alone, and is not in `list`. Called often, one call at a time. Refuses with a LaunchError.
   */
  ensure(program: ProxyProgram): Promise<IsolationState>;
  /** Removes the proxy. The rules may stay. */
  removeProxy(): Promise<void>;
  /** The source address of each running offline sandbox, by its name. */
  addresses(): Promise<Map<string, string>>;
  /**
   * Runs `probe NAME=ADDRESS:PORT...` once, cut off as a sandbox is, and gives its output. `proxy` names the proxy's port,
   * and must be reached. The rest must not be, and are listeners of the runtime's own: at least `neighbour`, which is the
   * canary port of the proxy's container, and `host`, a `listen` in the host's network, if the engine can run one.
   */
  probe(program: ProxyProgram): Promise<string>;
}
