// The proxy program's subcommands:
//
//   serve                       the proxy. It starts with no grants, keeps them in memory, and writes no file.
//                               It exits 0 after a minute with no grant and no `control`
//   control                     joins its input and output to `serve` in the same container: a ProxyConfig gets a Reply
//   listen ADDRESS              accepts connections on a free port, which it prints, for a minute at most
//   probe NAME=ADDRESS:PORT...  prints a JSON object that says which of them it could connect to
//
// A proxy outlives an upgrade of the runtime while agents use it, so these messages may only gain fields.

export const PROXY_PORT = 3128;
/** `serve` also accepts connections here. A sandbox that can open one could reach its neighbours too. */
export const CANARY_PORT = 3129;

export interface Grant {
  sandbox: string;
  address: string;
  /** The execution that its blocks are counted for. */
  key: number;
  /** Each is `HOST` or `*.DOMAIN`, for ports 80 and 443, or either with `:PORT`. */
  allow: string[];
  /** Every host outside the blocked ranges is allowed. Only a sandbox in which no agent has run gets this. */
  anyHost?: boolean;
}

/** A corporate proxy. Its URLs may hold a password. */
export interface Upstream {
  http?: string;
  https?: string;
  /** The hosts to reach directly, written as in NO_PROXY. */
  except: string[];
}

/** Replaces all that the proxy was told before. */
export interface ProxyConfig {
  grants: Grant[];
  blockedRanges: string[];
  upstream: Upstream;
}

export interface Blocks {
  key: number;
  count: number;
  /** The first few distinct targets, as `HOST:PORT`. */
  targets: { target: string; cause: 'not_allowed' | 'blocked_range' }[];
}

export interface Reply {
  /** The SHA-256 of the program's own file. */
  digest: string;
  /** What was blocked since the last reply. */
  blocks: Blocks[];
}
