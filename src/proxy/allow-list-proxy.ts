import type { LookupAddress } from 'node:dns';
import { lookup, Resolver } from 'node:dns/promises';
import { isIP, type LookupFunction, type Socket } from 'node:net';
import { type PrepareRequestFunctionOpts, type PrepareRequestFunctionResult, RequestError, Server } from 'proxy-chain';
import { canonicalHost, forbidding, isAllowed, isExcepted, type Target } from './hosts.js';
import type { Blocks, Grant, ProxyConfig, Upstream } from './protocol.js';

/** Runs share the proxy, so none may use up its descriptors. */
const CONNECTIONS_EACH = 512;
const TARGETS_KEPT = 32;

const sourceOf = (socket: Socket): string => (socket.remoteAddress ?? '').replace(/^::ffff:/, '');

/** Connects to the addresses that were checked, and not to whatever a second answer from DNS would say. */
function pinnedTo(addresses: LookupAddress[]): LookupFunction {
  return (_host, { all }, done) => done(null, all ? addresses : (addresses[0]?.address ?? ''), addresses[0]?.family);
}

/** Lets each sandbox, identified by its address, reach what its grant allows. */
export class AllowListProxy {
  readonly #server: Server;
  readonly #sockets = new Map<string, Set<Socket>>();
  readonly #blocks = new Map<number, Blocks>();
  readonly #quickResolver = new Resolver({ timeout: 250, tries: 1 });
  #grants = new Map<string, Grant>();
  #isForbidden = forbidding([]);
  #upstream: Upstream = { except: [] };

  constructor(port: number) {
    const prepareRequestFunction = this.#route.bind(this);
    this.#server = new Server({ host: '0.0.0.0', port, authRealm: 'oz-runtime', prepareRequestFunction });
    // An upload may take longer than Node's five minutes.
    this.#server.server.requestTimeout = 0;
    this.#server.server.on('connection', (socket: Socket) => this.#admit(socket));
  }

  get isIdle(): boolean {
    return this.#grants.size === 0;
  }

  listen(): Promise<void> {
    return this.#server.listen();
  }

  /** Applies an order, ends the connections of sandboxes that it omits, and returns what was blocked since the last. */
  apply({ grants, blockedRanges, upstream }: ProxyConfig): Blocks[] {
    const before = this.#grants;
    this.#grants = new Map(grants.map((grant) => [grant.address, grant]));
    this.#isForbidden = forbidding(blockedRanges);
    this.#upstream = upstream;
    for (const [address, sockets] of this.#sockets) {
      if (before.get(address)?.sandbox === this.#grants.get(address)?.sandbox) continue;
      for (const socket of sockets) socket.destroy();
    }
    const blocks = [...this.#blocks.values()];
    this.#blocks.clear();
    return blocks;
  }

  #admit(socket: Socket): void {
    const address = sourceOf(socket);
    const sockets = this.#sockets.get(address) ?? new Set();
    if (socket.destroyed || sockets.size >= CONNECTIONS_EACH) {
      socket.destroy();
      return;
    }
    this.#sockets.set(address, sockets.add(socket));
    socket.setKeepAlive(true, 60_000).on('close', () => {
      sockets.delete(socket);
      if (sockets.size === 0) this.#sockets.delete(address);
    });
  }

  async #route({ request, hostname, port, isHttp }: PrepareRequestFunctionOpts): Promise<PrepareRequestFunctionResult> {
    const grant = this.#grants.get(sourceOf(request.socket));
    if (!grant) throw new RequestError('This sandbox has no allow-list.\n', 403);
    const target = { host: canonicalHost(hostname), port };
    const asked = `${hostname.slice(0, 253)}:${port}`;
    if (!grant.anyHost && !isAllowed(grant.allow, target)) throw this.#block(grant, asked, 'not_allowed');

    const { http, https, except } = this.#upstream;
    const forScheme = isHttp ? http : https;
    const upstreamProxyUrl = isExcepted(except, target) ? undefined : forScheme;
    const addresses = await this.#addressesOf(target, upstreamProxyUrl !== undefined);
    if (addresses.some(({ address }) => this.#isForbidden(address))) throw this.#block(grant, asked, 'blocked_range');
    if (request.socket.destroyed) throw new RequestError('The sandbox has gone.\n', 403);

    if (isHttp) {
      const url = new URL(request.url ?? '');
      if (url.username || url.password) throw new RequestError('Send credentials in a header, not in the URL.\n', 400);
      // A server that hosts many sites goes by this header, so it must name the one that was allowed.
      const others = request.rawHeaders.filter((_, at, all) => all[at - (at % 2)]?.toLowerCase() !== 'host');
      request.rawHeaders = ['Host', url.host, ...others];
    }
    if (upstreamProxyUrl) return { upstreamProxyUrl };
    return { dnsLookup: pinnedTo(addresses) as PrepareRequestFunctionResult['dnsLookup'] };
  }

  async #addressesOf({ host }: Target, chained: boolean): Promise<LookupAddress[]> {
    if (isIP(host)) return [{ address: host, family: isIP(host) }];
    // Behind a corporate proxy, outside names often do not resolve here, and it is that proxy which looks them up.
    if (chained)
      return (await this.#quickResolver.resolve4(host).catch(() => [])).map((address) => ({ address, family: 4 }));
    return lookup(host, { all: true }).catch(() => {
      throw new RequestError(`${host} is allowed, but its name does not resolve.\n`, 502);
    });
  }

  #block({ key }: Grant, target: string, cause: Blocks['targets'][number]['cause']): RequestError {
    const blocks = this.#blocks.get(key) ?? { key, count: 0, targets: [] };
    this.#blocks.set(key, blocks);
    blocks.count++;
    if (blocks.targets.length < TARGETS_KEPT && !blocks.targets.some((kept) => kept.target === target))
      blocks.targets.push({ target, cause });
    const why = cause === 'not_allowed' ? "is not among this run's allowed hosts" : 'is in a blocked range';
    return new RequestError(`Blocked by the rule deny_network: ${target} ${why}.\n`, 403);
  }
}
